#include "view/call_summary.h"

#include <search.h>
#include <string.h>

#include "record/totals.h"
#include "sonde/latency.h"

struct latency_sum {
    uint64_t calls;
    uint64_t total_ns;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct call_row *)left)->name, ((const struct call_row *)right)->name);
}

struct call_row *call_summary_find(const struct call_summary *summary, const char *name)
{
    struct call_row **found =
        tfind(&(struct call_row){.name = name}, &summary->rows_by_name, compare_names);

    return found ? *found : NULL;
}

static struct call_row *row_named(struct call_summary *summary, const char *name)
{
    struct call_row *row = call_summary_find(summary, name);

    if (row)
        return row;
    row = NEW(struct call_row);
    row->name = alloc_string(name);
    if (!tsearch(row, &summary->rows_by_name, compare_names))
        alloc_failed();
    return *ARRAY_PUSH(&summary->rows, row);
}

static void add_to_histogram(struct call_row *row, const struct call_totals *more)
{
    if (!row->histogram)
        row->histogram = alloc_zeroed(LATENCY_BUCKETS, sizeof(*row->histogram));

    struct latency_sum *bucket = &row->histogram[latency_bucket(more->total_ns / more->calls)];
    bucket->calls += more->calls;
    bucket->total_ns += more->total_ns;
}

static void add_to_row(struct call_row *row, const struct summary_record *record)
{
    const struct call_totals *more = &record->totals;

    if (record->header.flags & SUMMARY_UNTIMED) {
        row->untimed += more->calls;
        row->totals.calls += more->calls;
        row->totals.errors += more->errors;
    } else {
        totals_add(&row->totals, row->untimed, more);
    }
}

void call_summary_add(struct call_summary *summary, const char *name,
                      const struct summary_record *record)
{
    if (!record->totals.calls)
        return;

    struct call_row *row = row_named(summary, name);
    add_to_row(row, record);
    add_to_row(&summary->total, record);
    if (summary->keeps_histograms && !(record->header.flags & SUMMARY_UNTIMED)) {
        add_to_histogram(row, &record->totals);
        add_to_histogram(&summary->total, &record->totals);
    }
}

uint64_t call_row_percentile_ns(const struct call_row *row, unsigned percent)
{
    uint64_t calls = 0;

    for (size_t i = 0; row->histogram && i < LATENCY_BUCKETS; i++) {
        const struct latency_sum *bucket = &row->histogram[i];

        calls += bucket->calls;
        if (bucket->calls && calls * 100 >= (row->totals.calls - row->untimed) * percent)
            return bucket->total_ns / bucket->calls;
    }
    return 0;
}

uint64_t call_row_mean_ns(const struct call_row *row)
{
    uint64_t timed = row->totals.calls - row->untimed;

    return timed ? row->totals.total_ns / timed : 0;
}

static uint64_t sort_key(const struct call_row *row, enum call_order order)
{
    switch (order) {
    case CALL_ORDER_TIME:
        return row->totals.total_ns;
    case CALL_ORDER_MIN_TIME:
        return row->totals.min_ns;
    case CALL_ORDER_MAX_TIME:
        return row->totals.max_ns;
    case CALL_ORDER_MEAN_TIME:
        return call_row_mean_ns(row);
    case CALL_ORDER_ERRORS:
        return row->totals.errors;
    default:
        return row->totals.calls;
    }
}

static int compare_rows(const void *left_item, const void *right_item, void *context)
{
    const struct call_row *left = *(struct call_row *const *)left_item;
    const struct call_row *right = *(struct call_row *const *)right_item;
    enum call_order order = *(enum call_order *)context;

    if (order == CALL_ORDER_NAME)
        return compare_names(left, right);
    return COMPARE(sort_key(right, order), sort_key(left, order))
               ?: COMPARE(right->totals.calls, left->totals.calls) ?: compare_names(left, right);
}

void call_summary_sort(struct call_summary *summary, enum call_order order)
{
    if (summary->rows.count && order != CALL_ORDER_NONE)
        qsort_r(summary->rows.items, summary->rows.count, sizeof(*summary->rows.items),
                compare_rows, &order);
}

static void free_row(void *row)
{
    free((char *)((struct call_row *)row)->name);
    free(((struct call_row *)row)->histogram);
    free(row);
}

void call_summary_free(struct call_summary *summary)
{
    tdestroy(summary->rows_by_name, free_row);
    free(summary->total.histogram);
    ARRAY_FREE(&summary->rows);
    *summary = (struct call_summary){};
}
