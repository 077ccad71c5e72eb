#include <errno.h>

#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/target_options.h"
#include "export/recording.h"
#include "export/strace_report.h"
#include "probe/syscall_count.h"
#include "probe/syscall_trace.h"
#include "run/run.h"

struct strace_options {
    struct run run;
    struct selection selection;
    struct strace_report_settings report;
    const char *save_path;
};

static const struct argp_option flags[] = {
    {"follow-forks", 'f', .doc = "Follow threads and child processes"},
    {NULL, 'e', "trace=LIST",
     .doc = "Trace only these calls: names, %classes or /patterns; '!LIST' for all others"},
    {"output", 'o', "FILE", .doc = "Write to FILE, not to standard error"},
    {"string-limit", 's', "BYTES", .doc = "Show this much of each string (32)"},
    {"no-abbrev", 'v'},
    {"strings-in-hex", 'x'},
    {"const-print-style", 'X', "STYLE"},
    {"save", 256, "FILE"},
    {"summary-only", 'c',
     .doc = "Count calls, errors and wall time in the kernel, and print a table"},
    {"summary-wall-clock", 'w', .doc = "Accepted: the times are always wall time"},
    {},
};

static error_t parse_expression(struct selection *selection, const char *expression)
{
    static const char qualifier[] = "trace=";
    bool qualified = strncmp(expression, qualifier, strlen(qualifier)) == 0;

    if (strncmp(expression, "raw=", 4) == 0)
        return -selection_parse_syscalls(&selection->raw, expression + 4);
    if (!qualified && strchr(expression, '='))
        return options_reject("-e %s is not supported; give -e trace=LIST", expression);
    return -selection_parse_syscalls(&selection->traced,
                                     expression + (qualified ? strlen(qualifier) : 0));
}

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct strace_options *options = state->input;
    uint64_t number;
    error_t error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->run;
        return 0;
    case 'f':
        options->run.target.follow = FOLLOW_CHILDREN;
        return 0;
    case 'e':
        return parse_expression(&options->selection, value);
    case 'o':
        options->report.output.path = value;
        return 0;
    case 's':
        error = options_number("-s", value, 0, MAX_STRING_LIMIT, &number);
        options->selection.string_limit = number;
        return error;
    case 'c':
        options->report.trace = false;
        options->report.summary = true;
        return 0;
    case 'v':
        options->selection.abbreviated = (struct syscall_set){};
        return 0;
    case 'x':
        options->report.layout.values.hex++;
        return 0;
    case 'X':
        options->report.layout.values.constants = *value == 'r'   ? CONSTANTS_RAW
                                                  : *value == 'v' ? CONSTANTS_VERBOSE
                                                                  : CONSTANTS_BY_NAME;
        return 0;
    case 256:
        options->save_path = value;
        return 0;
    case 'w':
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void settle_layout(struct strace_options *options)
{
    const struct target *target = &options->run.target;
    struct strace_report_settings *report = &options->report;
    bool several = target->follow != FOLLOW_NONE || target->pids.count + !!target->command > 1;

    report->launched = target->command;
    if (report->output.path) {
        report->layout.tid_prefix = several ? TID_ALWAYS : TID_NEVER;
        report->layout.quiet_attach = true;
    }
}

int cmd_strace(int argc, char **argv)
{
    static const struct argp_child children[] = {{&target_options}, {}};
    static const struct argp argp = {flags, parse_flag, "CMD [ARG...]\n-p PID",
                                     "Trace system calls, as strace does.", children};
    struct strace_options options = {
        .report = {.output.stream = STDERR_FILENO,
                   .layout.result_column = DEFAULT_RESULT_COLUMN,
                   .trace = true},
    };

    selection_init(&options.selection);

    int status = options_parse(&argp, argc, argv, &options);
    if (!status && options.save_path) {
        struct recording_writer writer;

        recording_writer_init(&writer, options.save_path, RECORDING_SYSCALLS);
        status =
            run_observe(&options.run, syscall_trace_new(&options.selection, true), &writer.sink);
        recording_writer_free(&writer);
    } else if (!status) {
        settle_layout(&options);

        struct record_sink *report = strace_report_new(&options.report, &options.selection);
        status = run_observe(&options.run,
                             options.report.trace ? syscall_trace_new(&options.selection, true)
                                                  : syscall_count_new(&options.selection),
                             report);
        strace_report_free(report);
    }
    run_free(&options.run);
    return status;
}
