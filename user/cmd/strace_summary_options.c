/* The flags of `sonde strace` for its table of sums. */
#include "base/cleanup.h"
#include "cmd/options.h"
#include "cmd/strace_options.h"

enum {
    OPTION_INTERVAL = 0x400,
    OPTION_PER_PROCESS,
    OPTION_PERCENTILES,
};

static const struct argp_option flags[] = {
    {"summary-only", 'c',
     .doc = "Count calls, errors and wall time in the kernel, and print a table"},
    {"summary", 'C', .doc = "Print the trace, then the table"},
    {"summary-sort-by", 'S', "COLUMN",
     .doc = "Sort by time, min-time, max-time, avg-time, calls, errors or name"},
    {"summary-columns", 'U', "LIST",
     .doc = "Show these: time-percent, total-time, min-time, max-time, avg-time, p50, p99, calls, "
            "errors, name"},
    {"summary-wall-clock", 'w', .doc = "Accepted: the times are always wall time"},
    {"percentiles", OPTION_PERCENTILES,
     .doc = "Add the median, the 99th percentile and the longest"},
    {"per-process", OPTION_PER_PROCESS, .doc = "Print a table for each process"},
    {"interval", OPTION_INTERVAL, "TIME", .doc = "Print a table for each stretch of this length"},
    {},
};

static const struct constants orders = CONSTANTS(
    NULL, {CALL_ORDER_TIME, "time"}, {CALL_ORDER_TIME, "total-time"},
    {CALL_ORDER_TIME, "time-total"}, {CALL_ORDER_TIME, "time-percent"},
    {CALL_ORDER_MIN_TIME, "min-time"}, {CALL_ORDER_MIN_TIME, "time-min"},
    {CALL_ORDER_MIN_TIME, "shortest"}, {CALL_ORDER_MAX_TIME, "max-time"},
    {CALL_ORDER_MAX_TIME, "time-max"}, {CALL_ORDER_MAX_TIME, "longest"},
    {CALL_ORDER_MEAN_TIME, "avg-time"}, {CALL_ORDER_MEAN_TIME, "time-avg"},
    {CALL_ORDER_CALLS, "calls"}, {CALL_ORDER_CALLS, "count"}, {CALL_ORDER_ERRORS, "errors"},
    {CALL_ORDER_ERRORS, "error"}, {CALL_ORDER_NAME, "name"}, {CALL_ORDER_NAME, "syscall"},
    {CALL_ORDER_NAME, "syscall-name"}, {CALL_ORDER_NONE, "nothing"}, {CALL_ORDER_NONE, "none"});

static const struct constants columns = CONSTANTS(
    NULL, {COLUMN_PERCENT, "time-percent"}, {COLUMN_PERCENT, "time"},
    {COLUMN_SECONDS, "total-time"}, {COLUMN_SECONDS, "time-total"}, {COLUMN_SHORTEST, "min-time"},
    {COLUMN_SHORTEST, "time-min"}, {COLUMN_SHORTEST, "shortest"}, {COLUMN_LONGEST, "max-time"},
    {COLUMN_LONGEST, "time-max"}, {COLUMN_LONGEST, "longest"}, {COLUMN_MEAN, "avg-time"},
    {COLUMN_MEAN, "time-avg"}, {COLUMN_P50, "p50"}, {COLUMN_P99, "p99"}, {COLUMN_CALLS, "calls"},
    {COLUMN_CALLS, "count"}, {COLUMN_ERRORS, "errors"}, {COLUMN_ERRORS, "error"},
    {COLUMN_NAME, "name"}, {COLUMN_NAME, "syscall"}, {COLUMN_NAME, "syscall-name"});

static error_t parse_columns(struct syscall_table *table, const char *list)
{
    AUTO_FREE char *copy = alloc_string(list);
    unsigned column;

    table->column_count = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        error_t error = options_choice("-U", word, &columns, &column);

        if (error)
            return error;
        if (syscall_table_has(table, column))
            return options_reject("-U: '%s' is given twice; give each column once", word);
        table->columns[table->column_count++] = column;
    }
    if (!syscall_table_has(table, COLUMN_NAME))
        table->columns[table->column_count++] = COLUMN_NAME;
    return 0;
}

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct strace_options *options = state->input;
    struct strace_report_settings *report = &options->report;

    switch (key) {
    case 'c':
    case 'C':
        report->trace = key == 'C';
        report->summary = true;
        return 0;
    case 'S':
        options->summary_flag = "-S";
        return options_choice("-S", value, &orders, &report->table.order);
    case 'U':
        options->summary_flag = "-U";
        return parse_columns(&report->table, value);
    case 'w':
        options->summary_flag = "-w";
        return 0;
    case OPTION_PERCENTILES:
        options->summary_flag = "--percentiles";
        options->percentiles = true;
        return 0;
    case OPTION_PER_PROCESS:
        options->summary_flag = "--per-process";
        report->per_process = true;
        return 0;
    case OPTION_INTERVAL:
        options->summary_flag = "--interval";
        return options_duration("--interval", value, &report->interval_ns);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp strace_summary_options = {flags, parse_flag};
