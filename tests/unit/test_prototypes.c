#include "base/cleanup.h"
#include "decode/library/lens.h"
#include "scratch_file.h"
#include "unit.h"

DEFINE_CLEANUP(struct prototypes *, prototypes_free)
#define NEW_SET(name) CLEANUP(prototypes_free_p) struct prototypes *(name) = prototypes_new()
#define WORDS(...) ((const uint64_t[CALL_REGISTERS]){__VA_ARGS__})

struct memory {
    uint64_t address;
    const void *bytes;
    size_t size; /* or 0 for a string */
    enum capture_source source;
};

#define MEMORY(...) ((const struct memory[]){__VA_ARGS__, {}})

static void add_captures(struct strbuf *stream, const struct memory *memory)
{
    for (; memory && memory->bytes; memory++) {
        size_t size = memory->size ?: strlen(memory->bytes);
        struct capture_trailer trailer = {memory->address, size, .source = memory->source,
                                          .is_string = !memory->size};

        strbuf_add(stream, memory->bytes, size);
        strbuf_add_repeated(stream, 0, RECORD_ALIGN(size) - size);
        strbuf_add(stream, &trailer, sizeof(trailer));
    }
}

/* `function` is a built-in's name, or a line that declares f. "|" marks the split. */
static void expect(const char *function, const uint64_t *arguments, uint64_t result,
                   const struct memory *memory, const char *expected)
{
    CLEANUP(strbuf_free) struct strbuf stream = {};
    CLEANUP(strbuf_free) struct strbuf out = {};
    bool is_line = strchr(function, '(');
    NEW_SET(set);

    if (is_line)
        assert_null(prototypes_parse_line(set, function, strlen(function)));
    add_captures(&stream, memory);

    struct library_call call = {prototypes_find(set, is_line ? "f" : function, NULL),
                                arguments,
                                result,
                                true,
                                strbuf_string(&stream),
                                stream.length,
                                {.string_limit = 8}};
    size_t split = library_call_arguments(&call, &out);

    strbuf_splice(&out, split, 0, "|");
    strbuf_add_string(&out, " = ");
    library_call_result(&call, &out);
    assert_string_equal(strbuf_string(&out), expected);
}

static void the_c_library_reads_as_in_ltrace(void **state)
{
    expect("getenv", WORDS(16), 0, MEMORY({16, "HOME"}), "\"HOME\"| = nil");
    expect("strchr", WORDS(16, '\n'), 17, MEMORY({16, "123456789"}),
           "\"12345678\"..., '\\n'| = 0x11");
    expect("free", WORDS(0), 7, NULL, "0| = <void>");
    expect("fgetc", WORDS(16), UINT32_MAX, NULL, "0x10| = EOF");
    expect("no_such", WORDS(1, -1, 10000), 0, NULL, "1, -1, 0x2710, 0| = 0");
    expect("read", WORDS(3, 16, 9), 2, MEMORY({16, "ab", 2, CAPTURED_AT_EXIT}),
           "3, |\"ab\", 9 = 2");
    expect("read", WORDS(3, 16, 9), -1, NULL, "3, |0x10, 9 = -1");
    expect("fwrite", WORDS(16, 2, 2, 32), 2, MEMORY({16, "abcd", 4}), "\"abcd\", 2, 2, 0x20| = 2");
    expect("dlopen", WORDS(0, 0x102), 16, NULL, "nil, RTLD_NOW|RTLD_GLOBAL| = 0x10");
}

static void formats_are_expanded(void **state)
{
    const uint64_t stack[] = {0, 0, 48, 7};

    expect("printf", WORDS(16, -1, 2, 32, 64), 0, MEMORY({16, "%d%f%.*s%%%n"}, {32, "abc"}),
           "\"%d%f%.*s\"..., -1, ?, 2, \"ab\", 0x40| = 0");
    expect(
        "printf", WORDS(16, 1, 2, 3, 4, 5), 0,
        MEMORY({16, "%d%d%d%d%d%Lf%s%lu"}, {CALL_STACK_ADDRESS, stack, sizeof(stack)}, {48, "x"}),
        "\"%d%d%d%d\"..., 1, 2, 3, 4, 5, ?, \"x\", 7| = 0");
    expect("printf", WORDS(16, 1), 0, MEMORY({16, "%2$d"}), "\"%2$d\", ...| = 0");
}

static void values_are_where_the_abi_puts_them(void **state)
{
    const uint64_t stack[] = {7, 8, 9};

    expect("double f(double, int, struct(float, float), int)", WORDS(1, 2), 0, NULL,
           "?, 1, ?, 2| = ?");
    expect("void f(struct(int, int, long), int)", WORDS(1 | 2ULL << 32, 3, 4), 0, NULL,
           "{ 1, 2, 3 }, 4| = <void>");
    expect("struct(long, long, long) f(struct(long, long, long), int)", WORDS(99, 1), 0,
           MEMORY({CALL_STACK_ADDRESS, stack, sizeof(stack)}), "{ 7, 8, 9 }, 1| = ?");
}

static void lenses_change_how_values_are_shown(void **state)
{
    const int numbers[] = {1, 2, 3};

    expect("bool(int) f(enum(A, B=-2, C), hide(int), oct(int), hex(short), bitvec(uint));",
           WORDS(-1, 0, 8, -1, 0xb8), 2, NULL, "C, 010, 0xffff, <3-5,7>| = true");
    expect("void f(array(int, arg2), int)", WORDS(16, 3), 0, MEMORY({16, numbers, sizeof(numbers)}),
           "[ 1, 2, 3 ], 3| = <void>");
}

static void every_built_in_line_parses(void **state)
{
    NEW_SET(set);

    for (const char *const *line = libc_prototypes; *line; line++) {
        const char *error = prototypes_parse_line(set, *line, strlen(*line));

        if (error)
            fail_msg("%s: %s", *line, error);
    }
}

static void only_known_failures_are_failures(void **state)
{
    NEW_SET(set);

    assert_true(prototype_failed(prototypes_find(set, "close", NULL), UINT32_MAX));
    assert_false(prototype_failed(prototypes_find(set, "strcmp", NULL), UINT32_MAX));
    assert_false(prototype_failed(prototypes_find(set, "fgets", NULL), 0));
}

static int load_text(struct prototypes *set, const char *text)
{
    struct scratch_file file = scratch_file_with(text, strlen(text));
    int error = prototypes_load(set, file.path);

    scratch_file_close(&file);
    return error;
}

static void files_load_however_they_were_saved(void **state)
{
    NEW_SET(set);

    assert_int_equal(prototypes_load(set, "/etc/ltrace.conf"), 0);
    assert_int_equal(load_text(set, "\xef\xbb\xbf; note\r\n\r\n typedef n = struct;\r"
                                    "typedef n = struct(int, n*);\n\tint  f ( n * , int ) ; x"),
                     0);
    assert_int_equal(prototypes_find(set, "f", NULL)->count, 2);
    assert_int_equal(prototypes_find(set, "f", NULL)->parameters[0].lens->element->size, 16);
    assert_true(load_text(set, "int g(what);") < 0);
    assert_true(load_text(set, "int g(array(array(long, 99999), 99999));") < 0);
    assert_true(prototypes_load(set, "/dev/zero") < 0);
}

static void add_random_lens(struct generator *generator, struct strbuf *line, unsigned depth)
{
    static const char *const leaves[] = {"int",     "char",     "double", "string", "string0",
                                         "ldouble", "timespec", "void",   "signal", "string[elt1]"};
    static const char *const around[][2] = {
        {"", "*"},        {"", "*"},        {"array(", ",3)"},     {"array(", ",zero)"},
        {"hex(", ")"},    {"bitvec(", ")"}, {"struct(int,", ")"},  {"array(", ",arg1)"},
        {"string(", ")"}, {"hide(", ")"},   {"struct(", ",char)"}, {"array(", ",0)"}};
    const char *const *pair = around[random_below(generator, COUNT_OF(around))];

    if (!depth) {
        strbuf_add_string(line, leaves[random_below(generator, COUNT_OF(leaves))]);
        return;
    }
    strbuf_add_string(line, pair[0]);
    add_random_lens(generator, line, depth - 1);
    strbuf_add_string(line, pair[1]);
}

static void what_precedes_the_split_never_needs_the_return(void **state)
{
    struct generator generator = {{1, 2, 3}};
    uint64_t bytes[CALL_STACK_WORDS];
    unsigned parsed = 0;
    NEW_SET(set);

    for (unsigned round = 0; round < 5000; round++) {
        CLEANUP(strbuf_free) struct strbuf line = {}, stream = {}, before = {}, after = {};
        struct call_plan plan;

        for (unsigned i = 0; i < 3; i++) {
            add_random_lens(&generator, &line, random_below(&generator, 4));
            strbuf_add_string(&line, (const char *[]){" f(", ",+", ",format)"}[i]);
        }
        if (round % 4 == 0)
            random_fill(&generator, line.data + random_below(&generator, line.length), 1);
        if (prototypes_parse_line(set, line.data, line.length))
            continue;
        parsed++;
        random_fill(&generator, bytes, sizeof(bytes));
        bytes[0] = 16;
        add_captures(&stream, MEMORY({0, bytes, sizeof(bytes)}, {16, bytes, 1 + round % 64},
                                     {16, "%s%*d"}, {16, bytes, 24, CAPTURED_AT_EXIT}));

        struct library_call call = {prototypes_find(set, "f", NULL),
                                    WORDS(16, 16, 16),
                                    16,
                                    false,
                                    stream.data,
                                    stream.length,
                                    {.string_limit = round % 9}};
        size_t split = library_call_arguments(&call, &before);

        call.returned = true;
        assert_int_equal(library_call_arguments(&call, &after), split);
        assert_int_equal(strncmp(strbuf_string(&before), strbuf_string(&after), split), 0);
        library_call_result(&call, &after);
        prototype_plan(call.prototype, &call.style, &plan);
        assert_in_range(plan.steps, plan.entry_steps, CALL_STEPS);
    }
    assert_true(parsed > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_c_library_reads_as_in_ltrace),
        cmocka_unit_test(formats_are_expanded),
        cmocka_unit_test(values_are_where_the_abi_puts_them),
        cmocka_unit_test(lenses_change_how_values_are_shown),
        cmocka_unit_test(every_built_in_line_parses),
        cmocka_unit_test(only_known_failures_are_failures),
        QUIET_TEST(files_load_however_they_were_saved),
        cmocka_unit_test(what_precedes_the_split_never_needs_the_return),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
