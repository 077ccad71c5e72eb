#include "unit.h"

#include "base/cleanup.h"
#include "view/call_summary.h"

static void add(struct call_summary *summary, const char *name, int flags,
                struct call_totals totals)
{
    call_summary_add(summary, name,
                     &(struct summary_record){.header.flags = flags, .totals = totals});
}

static void records_of_one_name_add_up(void **state)
{
    CLEANUP(call_summary_free) struct call_summary summary = {};

    add(&summary, "read", SUMMARY_UNTIMED, (struct call_totals){.calls = 5});
    add(&summary, "read", 0, (struct call_totals){2, 1, 70, 30, 40});
    add(&summary, "read", 0, (struct call_totals){2, 0, 130, 50, 80});
    add(&summary, "open", 0, (struct call_totals){1, 1, 9, 9, 9});
    add(&summary, "never", 0, (struct call_totals){});

    const struct call_totals of_read = {9, 1, 200, 30, 80}, of_all = {10, 2, 209, 9, 80};
    assert_int_equal(summary.rows.count, 2);
    assert_memory_equal(&summary.rows.items[0]->totals, &of_read, sizeof(of_read));
    assert_int_equal(summary.rows.items[0]->untimed, 5);
    assert_int_equal(call_row_mean_ns(summary.rows.items[0]), 50);
    assert_memory_equal(&summary.total.totals, &of_all, sizeof(of_all));
}

static void rows_sort_by_each_column(void **state)
{
    static const char *const expected[] = {
        [CALL_ORDER_TIME] = "bca",     [CALL_ORDER_MIN_TIME] = "cab",
        [CALL_ORDER_MAX_TIME] = "bca", [CALL_ORDER_MEAN_TIME] = "cab",
        [CALL_ORDER_CALLS] = "bac",    [CALL_ORDER_ERRORS] = "abc",
        [CALL_ORDER_NAME] = "abc",
    };
    CLEANUP(call_summary_free) struct call_summary summary = {};

    add(&summary, "c", 0, (struct call_totals){1, 0, 50, 50, 50});
    add(&summary, "b", 0, (struct call_totals){10, 0, 100, 1, 60});
    add(&summary, "a", 0, (struct call_totals){1, 1, 20, 20, 20});
    for (size_t order = 0; order < COUNT_OF(expected); order++) {
        call_summary_sort(&summary, order);
        for (size_t i = 0; i < summary.rows.count; i++)
            assert_int_equal(summary.rows.items[i]->name[0], expected[order][i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_of_one_name_add_up),
        cmocka_unit_test(rows_sort_by_each_column),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
