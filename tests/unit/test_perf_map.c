#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/strbuf.h"
#include "sym/perf_map.h"
#include "unit.h"

#define ADDRESSES 40
#define LINES 30
#define RANGE 1000

#define PICK(generator, ...)                                                                       \
    ({                                                                                             \
        static const char *const choices[] = {__VA_ARGS__};                                        \
        choices[random_below(generator, COUNT_OF(choices))];                                       \
    })

static void add_number(struct strbuf *text, struct generator *generator, uint64_t value)
{
    strbuf_add_string(text, PICK(generator, "", "0x", "0X", "0x0000"));
    strbuf_printf(text, random_below(generator, 2) ? "%" PRIx64 : "%" PRIX64, value);
    strbuf_add_string(text, PICK(generator, " ", "   ", "\t"));
}

/* Also notes the last line that covers each address, or -1. */
static struct strbuf random_map(struct generator *generator, uint64_t *addresses, int *expected)
{
    struct strbuf text = {};

    for (size_t i = 0; i < ADDRESSES; i++) {
        addresses[i] = (i ? addresses[i - 1] : 0) + random_below(generator, 2 * RANGE / ADDRESSES);
        expected[i] = -1;
    }
    strbuf_add_string(&text, PICK(generator, "", "\xef\xbb\xbf"));
    for (int line = 0; line < LINES; line++) {
        uint64_t start = random_below(generator, RANGE), size = random_below(generator, RANGE / 8);

        strbuf_add_string(&text, PICK(generator, "", "  ", "\n", " \r\n"));
        add_number(&text, generator, start);
        add_number(&text, generator, size);
        strbuf_printf(&text, "f %02d%s", line, PICK(generator, "\n", "\r\n", "\r", " \n"));
        for (size_t i = 0; i < ADDRESSES; i++)
            if (addresses[i] - start < size)
                expected[i] = line;
    }
    return text;
}

static void the_last_covering_line_wins_however_it_is_typed(void **state)
{
    struct generator generator = {{4, 5, 6}};

    for (int round = 0; round < 500; round++) {
        uint64_t addresses[ADDRESSES];
        int expected[ADDRESSES];
        struct perf_map_line found[ADDRESSES];
        CLEANUP(strbuf_free) struct strbuf text = random_map(&generator, addresses, expected);
        struct perf_map_faults faults =
            perf_map_search(cursor_over(text.data, text.length), addresses, ADDRESSES, found);

        assert_false(faults.is_cut || faults.malformed_lines);
        for (size_t i = 0; i < ADDRESSES; i++) {
            AUTO_FREE char *name = alloc_printf("f %02d", expected[i]);

            assert_int_equal(found[i].name_length, expected[i] < 0 ? 0 : strlen(name));
            assert_memory_equal(found[i].name, name, found[i].name_length);
        }
    }
}

static void a_damaged_map_gives_only_lines_that_cover(void **state)
{
    struct generator generator = {{7, 8, 9}};

    for (int round = 0; round < 2000; round++) {
        uint64_t addresses[ADDRESSES];
        int expected[ADDRESSES];
        struct perf_map_line found[ADDRESSES];
        CLEANUP(strbuf_free) struct strbuf text = random_map(&generator, addresses, expected);
        size_t size = 1 + random_below(&generator, text.length);
        AUTO_FREE char *copy = alloc_copy(text.data, size);

        for (int i = 0; i < 20; i++)
            random_fill(&generator, copy + random_below(&generator, size), 1);
        perf_map_search(cursor_over(copy, size), addresses, ADDRESSES, found);
        for (size_t i = 0; i < ADDRESSES; i++) {
            if (!found[i].name)
                continue;
            assert_true(addresses[i] - found[i].start < found[i].size);
            assert_in_range(found[i].name_length, 1, copy + size - found[i].name - 1);
        }
    }
}

static void faults_are_counted_and_name_nothing(void **state)
{
    static const char text[] = "10 10\n10 10 \nzz 10 a\n10000000000000010 10 a\n"
                               "10 ffffffffffffffff a\n10 10 a\0b\n10 10 cut sho";
    struct perf_map_line found;
    struct perf_map_faults faults =
        perf_map_search(cursor_over(text, sizeof(text) - 1), &(uint64_t){0x11}, 1, &found);

    assert_int_equal(faults.malformed_lines, 6);
    assert_true(faults.is_cut);
    assert_null(found.name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_covering_line_wins_however_it_is_typed),
        cmocka_unit_test(a_damaged_map_gives_only_lines_that_cover),
        cmocka_unit_test(faults_are_counted_and_name_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
