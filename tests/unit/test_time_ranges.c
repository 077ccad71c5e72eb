#include "unit.h"

#include "base/cleanup.h"
#include "profile/time_ranges.h"

static void random_text_is_refused_or_gives_ordered_ranges(void **state)
{
    static const char *const pieces[] = {"0", "1", "25", "100", "18446744073", ".",
                                         "%", "/", "-",  ",",   " ",           "x"};
    struct generator generator = {{6}};
    size_t accepted = 0;

    for (int round = 0; round < 20000; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};
        CLEANUP(time_ranges_free) struct time_ranges ranges = {};

        for (size_t left = random_below(&generator, 8); left; left--)
            strbuf_add_string(&text, pieces[random_below(&generator, COUNT_OF(pieces))]);
        if (!time_ranges_parse(&ranges, strbuf_string(&text)))
            continue;
        accepted++;
        ARRAY_FOREACH (range, &ranges.list)
            assert_true(range->start <= range->end);
    }
    assert_true(accepted > 100);
}

static void merged_ranges_hold_what_the_given_ones_do(void **state)
{
    struct generator generator = {{7}};

    for (int round = 0; round < 500; round++) {
        CLEANUP(time_ranges_free) struct time_ranges ranges = {};
        CLEANUP(time_ranges_free) struct time_ranges resolved = {};

        for (size_t left = random_below(&generator, 6); left; left--) {
            uint64_t start = random_below(&generator, 40);

            ARRAY_PUSH(&ranges.list, {start, start + random_below(&generator, 10)});
        }
        time_ranges_resolve(&resolved, &ranges, (struct time_range){0, 50});
        for (uint64_t time = 0; time < 50; time++) {
            bool is_held = false;

            ARRAY_FOREACH (range, &ranges.list)
                is_held |= range->start <= time + 1 && time <= range->end;
            assert_int_equal(time_ranges_overlap(&resolved, (struct time_range){time, time + 1}),
                             is_held);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_text_is_refused_or_gives_ordered_ranges),
        cmocka_unit_test(merged_ranges_hold_what_the_given_ones_do),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
