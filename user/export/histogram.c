#include "export/histogram.h"

#include <inttypes.h>

#include "emit/json.h"

#define BAR_WIDTH 40
#define ROWS 64

static const struct {
    const char *name, *key;
    unsigned percent;
} percentiles[] = {{"p50", "p50_ns", 50}, {"p90", "p90_ns", 90}, {"p99", "p99_ns", 99}};

/* A row for each doubling. */
struct rows {
    uint64_t counts[ROWS];
    unsigned first, end;
    uint64_t largest;
};

static void add_totals(struct call_totals *sum, const struct call_totals *more)
{
    sum->min_ns = sum->calls ? LESSER(sum->min_ns, more->min_ns) : more->min_ns;
    sum->max_ns = GREATER(sum->max_ns, more->max_ns);
    sum->calls += more->calls;
    sum->total_ns += more->total_ns;
}

void histogram_add(struct histogram *histogram, const struct latency_record *record)
{
    if (record->key.bucket >= LATENCY_BUCKETS) {
        histogram->begun += record->totals.calls;
    } else if (record->totals.calls) {
        add_totals(&histogram->buckets[record->key.bucket], &record->totals);
        add_totals(&histogram->timed, &record->totals);
    }
}

static uint64_t untimed(const struct histogram *histogram)
{
    return histogram->begun - LESSER(histogram->begun, histogram->timed.calls);
}

/* The longest time in the bucket that holds it, so at most an eighth too high. */
static uint64_t percentile_ns(const struct histogram *histogram, unsigned percent)
{
    uint64_t seen = 0;

    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        seen += histogram->buckets[i].calls;
        if (seen * 100 >= histogram->timed.calls * percent)
            return histogram->buckets[i].max_ns;
    }
    return 0;
}

static struct rows rows_of(const struct histogram *histogram)
{
    struct rows rows = {.first = ROWS};

    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        unsigned row = 63 - __builtin_clzll(histogram->buckets[i].max_ns | 1);

        if (!histogram->buckets[i].calls)
            continue;
        rows.counts[row] += histogram->buckets[i].calls;
        rows.first = LESSER(rows.first, row);
        rows.end = GREATER(rows.end, row + 1);
        rows.largest = GREATER(rows.largest, rows.counts[row]);
    }
    return rows;
}

static uint64_t row_start_ns(unsigned row)
{
    return row >= ROWS ? UINT64_MAX : row ? 1ULL << row : 0;
}

static void add_time(struct strbuf *out, const char *before, int width, uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;

    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    strbuf_printf(out, "%s%*.*f %*s", before, width,
                  !unit || value >= 100 ? 0
                  : value >= 10         ? 1
                                        : 2,
                  value, width ? -2 : 0, units[unit]);
}

void histogram_print_text(struct strbuf *out, const struct histogram *histogram)
{
    const struct call_totals *timed = &histogram->timed;
    struct rows rows = rows_of(histogram);

    strbuf_printf(out, ": %llu timed", timed->calls);
    if (untimed(histogram))
        strbuf_printf(out, ", %" PRIu64 " with no end seen", untimed(histogram));
    strbuf_add_char(out, '\n');
    if (!timed->calls)
        return;
    add_time(out, "  min ", 0, timed->min_ns);
    add_time(out, "  mean ", 0, timed->total_ns / timed->calls);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++) {
        strbuf_printf(out, "  %s", percentiles[i].name);
        add_time(out, " ", 0, percentile_ns(histogram, percentiles[i].percent));
    }
    add_time(out, "  max ", 0, timed->max_ns);
    strbuf_add_char(out, '\n');
    for (unsigned row = rows.first; row < rows.end; row++) {
        add_time(out, "  ", 4, row_start_ns(row));
        add_time(out, " - ", 4, row_start_ns(row + 1));
        strbuf_printf(out, " %10" PRIu64 " |", rows.counts[row]);
        strbuf_add_repeated(out, '#',
                            (rows.counts[row] * BAR_WIDTH + rows.largest - 1) / rows.largest);
        strbuf_add_char(out, '\n');
    }
}

void histogram_print_json(struct strbuf *out, const struct histogram *histogram)
{
    struct rows rows = rows_of(histogram);

    json_unsigned(out, "calls", histogram->timed.calls + untimed(histogram));
    json_unsigned(out, "untimed", untimed(histogram));
    json_unsigned(out, "total_ns", histogram->timed.total_ns);
    json_unsigned(out, "min_ns", histogram->timed.min_ns);
    json_unsigned(out, "max_ns", histogram->timed.max_ns);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        json_unsigned(out, percentiles[i].key, percentile_ns(histogram, percentiles[i].percent));
    json_key(out, "buckets");
    strbuf_add_char(out, '[');
    for (unsigned row = rows.first; row < rows.end; row++)
        strbuf_printf(out,
                      "%s{\"from_ns\":%" PRIu64 ",\"to_ns\":%" PRIu64 ",\"count\":%" PRIu64 "}",
                      row > rows.first ? "," : "", row_start_ns(row), row_start_ns(row + 1),
                      rows.counts[row]);
    strbuf_add_char(out, ']');
}
