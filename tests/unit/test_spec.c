/* The parsers of `sonde probe`: SPECs, conditions and USDT notes. */
#include "unit.h"

#include <errno.h>
#include <inttypes.h>

#include "arch/operands.h"
#include "elf/usdt.h"
#include "sites/spec.h"

static void assert_same(const char *actual, const char *expected)
{
    assert_string_equal(actual ?: "(none)", expected ?: "(none)");
}

static void reads_each_form(void **state)
{
    static const struct spec cases[] = {
        {"main", SPEC_FUNCTION, "main"},
        {" malloc @ libc* \r\n", SPEC_FUNCTION, "malloc", .library = "libc*"},
        {"*alloc", SPEC_FUNCTION, "*alloc"},
        {"ns::T::run", SPEC_FUNCTION, "ns::T::run"},
        {"watch::start", SPEC_FUNCTION, "watch::start"},
        {"name[abi:cxx11]", SPEC_FUNCTION, "name[abi:cxx11]"},
        {"src/a.cc:ns::run", SPEC_FUNCTION, "ns::run", "src/a.cc"},
        {"a.c: 12@liba.so", SPEC_LINE, NULL, "a.c", "liba.so", 12},
        {"* 0X40aB", SPEC_ADDRESS, .number = 0x40ab},
        {"USDT:python:line", SPEC_USDT, "line", "python"},
        {"usdt:gc*", SPEC_USDT, "gc*"},
        {"watch:total", SPEC_WATCH, "total"},
    };

    for (const struct spec *expected = cases; expected < cases + COUNT_OF(cases); expected++) {
        CLEANUP(spec_free) struct spec spec;

        assert_same(spec_parse(expected->text, &spec), NULL);
        assert_int_equal(spec.kind, expected->kind);
        assert_same(spec.name, expected->name);
        assert_same(spec.scope, expected->scope);
        assert_same(spec.library, expected->library);
        assert_int_equal(spec.number, expected->number);
    }
}

static void refuses_malformed_text(void **state)
{
    static const char *const specs[] = {
        "",     "f@",  "@libc", "a.c:",  ":f",   "a.c:0",  "12",
        "0x10", "*0x", "*0xg",  "usdt:", "*123", "watch:", "*0x10000000000000000"};
    static const char *const conditions[] = {
        "",      "n",       "> 1",     "n >",    "1 < n",          "n > 1.5",
        "n ! 1", "n > 010", "n > --1", "n => 1", "n > 1 && m < 2", "n > -9223372036854775809"};

    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        CLEANUP(spec_free) struct spec spec;

        assert_non_null(spec_parse(specs[i], &spec));
    }
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        CLEANUP(condition_free) struct condition condition;

        assert_non_null(condition_parse(conditions[i], &condition));
    }
}

static uint64_t random_edge(struct generator *generator)
{
    return (random_below(generator, 2) << 63) + random_below(generator, 5) - 2;
}

static void conditions_agree_with_wide_arithmetic(void **state)
{
    static const char *const signs[] = {"==", "!=", "<", "<=", ">", ">="};
    struct generator generator = {{5}};

    for (int round = 0; round < 20000; round++) {
        CLEANUP(condition_free) struct condition condition;
        uint64_t bits = random_edge(&generator), size = random_edge(&generator);
        bool is_signed = random_below(&generator, 2);
        bool has_minus = size <= 1ULL << 63 && random_below(&generator, 2);
        size_t sign = random_below(&generator, COUNT_OF(signs));
        AUTO_FREE char *text = alloc_printf(round % 2 ? "n%s%s%" PRIu64 : " n %s %s0x%" PRIX64 " ",
                                            signs[sign], has_minus ? "-" : "", size);
        __int128 a = is_signed ? (__int128)(int64_t)bits : bits;
        __int128 b = has_minus ? -(__int128)size : size;
        const bool expected[] = {a == b, a != b, a<b, a <= b, a> b, a >= b};

        assert_same(condition_parse(text, &condition), NULL);
        assert_same(condition.name, "n");

        struct breakpoint_test test = condition_test(&condition, is_signed);
        assert_int_equal(breakpoint_test_passes(&test, bits), expected[sign]);
    }
}

static void any_text_is_refused_or_complete(void **state)
{
    static const char *const pieces[] = {"usdt", "watch", ":", ":", "@", "*", "0x", "1", "0",
                                         "f",    " ",     "<", "=", "!", "-", "'",  "[", ">"};
    struct generator generator = {{6}};

    for (int round = 0; round < 20000; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};
        CLEANUP(spec_free) struct spec spec;
        CLEANUP(condition_free) struct condition condition;

        for (size_t left = random_below(&generator, 7); left; left--)
            strbuf_add_string(&text, pieces[random_below(&generator, COUNT_OF(pieces))]);
        if (!spec_parse(strbuf_string(&text), &spec) && spec.kind != SPEC_ADDRESS)
            assert_true(spec.kind == SPEC_LINE ? *spec.scope && spec.number : *spec.name);
        if (!condition_parse(strbuf_string(&text), &condition))
            assert_true(*condition.name && condition.outcomes);
    }
}

static void add_note(struct strbuf *notes)
{
    static const char texts[] = "app\0tick\0008@%rax";
    const uint64_t addresses[] = {0x1000, 0x2000, 0x3000};
    const uint32_t header[] = {sizeof("stapsdt"), sizeof(addresses) + sizeof(texts), 3};

    strbuf_add(notes, header, sizeof(header));
    strbuf_add(notes, "stapsdt", sizeof("stapsdt"));
    strbuf_add(notes, addresses, sizeof(addresses));
    strbuf_add(notes, texts, sizeof(texts));
}

static void notes_follow_a_moved_base(void **state)
{
    CLEANUP(usdt_free) struct usdt_probes found = {};

    add_note(&found.notes);
    assert_int_equal(usdt_parse(&found, 0x2010), 0);
    assert_int_equal(found.probes.count, 1);
    assert_same(found.probes.items->arguments, "8@%rax");
    assert_int_equal(found.probes.items->address, 0x1010);
    assert_int_equal(found.probes.items->semaphore, 0x3010);
}

static void damaged_notes_stay_in_bounds(void **state)
{
    struct generator generator = {{7}};

    for (int round = 0; round < 5000; round++) {
        CLEANUP(usdt_free) struct usdt_probes found = {};

        add_note(&found.notes);
        add_note(&found.notes);
        random_fill(&generator, found.notes.data + random_below(&generator, found.notes.length), 1);
        found.notes.length -= random_below(&generator, 3);

        int error = usdt_parse(&found, 0);
        assert_true(error == 0 || error == -EBADMSG);
        ARRAY_FOREACH (probe, &found.probes)
            assert_true(strchr(probe->arguments, '\0') < found.notes.data + found.notes.length);
    }
}

static void reads_operands(void **state)
{
    static const struct {
        const char *text;
        struct value_location location;
    } cases[] = {
        {"8@%r12", {.base = VALUE_REGISTER, .reg = 12, .size = 8}},
        {"-4@%ebp", {.base = VALUE_REGISTER, .reg = 5, .size = 4, .flags = VALUE_SIGNED}},
        {"1@%ch", {.base = VALUE_REGISTER, .reg = 1, .size = 1, .shift = 8}},
        {"2@-16(%rsp)", {-16, .base = VALUE_STACK, .reg = 4, .loads = 1, .size = 2}},
        {"8@(%rbx,%r9,4)",
         {.base = VALUE_REGISTER, .reg = 3, .index = 9, .scale = 4, .loads = 1, .size = 8}},
        {"4@$7", {7, .base = VALUE_CONSTANT, .size = 4}},
        {"8@total(%rip)"},
        {"8@%xmm0"},
        {"8f@%rax"},
        {"16@%rax"},
        {"8@%r16"},
        {"8@8(%rax"},
        {""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value_location location = operand_parse(cases[i].text);

        assert_memory_equal(&location, &cases[i].location, sizeof(location));
    }
}

static void any_operand_is_refused_or_sound(void **state)
{
    static const char *const pieces[] = {"8@", "-4@", "%", "rax", "r", "9",
                                         "(",  ")",   ",", "$",   "-"};
    struct generator generator = {{8}};

    for (int round = 0; round < 50000; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};

        for (size_t left = random_below(&generator, 8); left; left--)
            strbuf_add_string(&text, pieces[random_below(&generator, COUNT_OF(pieces))]);

        struct value_location location = operand_parse(strbuf_string(&text));
        assert_true(location.base == VALUE_NOWHERE ||
                    (location.size >= 1 && location.size <= 8 && location.reg < 16));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_form),
        cmocka_unit_test(refuses_malformed_text),
        cmocka_unit_test(conditions_agree_with_wide_arithmetic),
        cmocka_unit_test(any_text_is_refused_or_complete),
        cmocka_unit_test(notes_follow_a_moved_base),
        cmocka_unit_test(damaged_notes_stay_in_bounds),
        cmocka_unit_test(reads_operands),
        cmocka_unit_test(any_operand_is_refused_or_sound),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
