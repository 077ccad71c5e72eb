#include "export/call_table.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "elf/demangle.h"
#include "emit/json.h"
#include "record/loss.h"
#include "sites/return_site.h"

#define HEADING "% time     seconds  usecs/call     calls      function\n"
#define RULE "------ ----------- ----------- --------- --------------------\n"
#define UNTIMED_NAMES_SHOWN 3

static struct call_table *from_sink(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct call_table, sink);
}

static void add_seconds(struct strbuf *out, uint64_t ns)
{
    uint64_t us = ns / NS_PER_US;

    strbuf_printf(out, " %4" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
}

static void add_text_row(struct call_table *table, const struct call_row *row)
{
    uint64_t all_ns = table->summary.total.totals.total_ns;
    struct strbuf *out = &table->text;

    strbuf_printf(out, "%6.2f", all_ns ? 100.0 * row->totals.total_ns / all_ns : 0);
    add_seconds(out, row->totals.total_ns);
    strbuf_printf(out, " %11llu %9llu ", call_row_mean_ns(row) / NS_PER_US, row->totals.calls);
    text_add_printable(out, row->name, strlen(row->name));
    strbuf_add_char(out, '\n');
}

static void add_json_row(struct strbuf *out, const struct call_row *row)
{
    json_begin(out, "summary");
    json_string(out, "name", row->name);
    json_unsigned(out, "calls", row->totals.calls);
    json_unsigned(out, "errors", row->totals.errors);
    json_unsigned(out, "total_ns", row->totals.total_ns);
    json_unsigned(out, "untimed", row->untimed);
    json_end(out);
}

static void add_rows(struct call_table *table)
{
    ARRAY_FOREACH (row, &table->summary.rows) {
        if (table->json)
            add_json_row(&table->text, *row);
        else
            add_text_row(table, *row);
    }
}

static void add_table(struct call_table *table)
{
    const struct call_totals *total = &table->summary.total.totals;

    strbuf_add_string(&table->text, HEADING RULE);
    add_rows(table);
    strbuf_add_string(&table->text, RULE "100.00");
    add_seconds(&table->text, total->total_ns);
    strbuf_printf(&table->text, " %11s %9llu total\n", "", total->calls);
}

/* The table has no column for these. */
static void report_untimed(struct call_table *table)
{
    CLEANUP(strbuf_free) struct strbuf names = {};
    struct call_summary *untimed = &table->untimed;

    call_summary_sort(untimed, CALL_ORDER_CALLS);
    for (size_t i = 0; i < LESSER(untimed->rows.count, UNTIMED_NAMES_SHOWN); i++)
        strbuf_printf(&names, "%s%s %llu", i ? ", " : "", untimed->rows.items[i]->name,
                      untimed->rows.items[i]->totals.calls);
    if (untimed->rows.count > UNTIMED_NAMES_SHOWN)
        strbuf_add_string(&names, ", ...; --json lists all");
    if (untimed->rows.count)
        log_notice("%llu of %llu calls are counted but not timed (%s)", untimed->total.totals.calls,
                   table->summary.total.totals.calls, strbuf_string(&names));
}

static void add_summary(struct call_table *table, const struct summary_record *record)
{
    CLEANUP(strbuf_free) struct strbuf demangled = {};
    const char *name = record->name;

    if (table->demangle) {
        demangle(&demangled, name);
        name = strbuf_string(&demangled);
    }
    call_summary_add(&table->summary, name, record);
    if ((record->header.flags & SUMMARY_UNTIMED) && !function_never_returns(record->name))
        call_summary_add(&table->untimed, name, record);
}

static int start(struct record_sink *sink)
{
    return output_open(&from_sink(sink)->output);
}

static int accept_record(struct record_sink *sink, const struct record_header *record)
{
    struct call_table *table = from_sink(sink);

    if (record->kind == RECORD_FUNCTION_SUMMARY) {
        add_summary(table, (const void *)record);
    } else if (record->kind == RECORD_LOST && table->json) {
        const struct lost_record *loss = (const void *)record;

        json_lost(&table->text, loss->count, loss_describe(loss->reason)->key);
    }
    return 0;
}

static int finish(struct record_sink *sink)
{
    struct call_table *table = from_sink(sink);

    call_summary_sort(&table->summary, CALL_ORDER_TIME);
    if (table->json)
        add_rows(table);
    else
        add_table(table);

    int error = output_drain(&table->output, &table->text) ?: output_close(&table->output);
    if (error)
        return error;
    if (!table->summary.rows.count)
        log_notice("no library calls were seen; `man sonde-ltrace` says which are counted");
    else if (!table->json)
        report_untimed(table);
    return 0;
}

void call_table_init(struct call_table *table)
{
    *table = (struct call_table){
        .sink = {.start = start, .accept = accept_record, .finish = finish},
        .output.stream = STDERR_FILENO,
    };
}

void call_table_free(struct call_table *table)
{
    output_close(&table->output);
    call_summary_free(&table->summary);
    call_summary_free(&table->untimed);
    strbuf_free(&table->text);
}
