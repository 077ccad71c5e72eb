#include "export/strace_report.h"

#include <errno.h>
#include <libgen.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "export/syscall_sums.h"
#include "export/trace_files.h"
#include "export/trace_json.h"
#include "export/trace_notices.h"
#include "export/trace_summing.h"
#include "os/spool.h"

/* Small enough to be in the cache still when it is written. */
#define BATCH_BYTES (256 << 10)
#define SIGNAL_PATIENCE_NS (50 * NS_PER_MS)

struct strace_report {
    struct record_sink sink;
    struct strace_report_settings settings;
    struct spool *spool;
    struct strbuf out;

    struct trace trace;
    struct trace_text text;
    struct trace_json json;
    struct trace_files files;
    struct trace_summing summing;

    struct syscall_sums sums;
    uint64_t interval_start;
    uint64_t latest;
};

static struct strace_report *report_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct strace_report, sink);
}

static bool tells_of_pids(const struct strace_report_settings *settings)
{
    return settings->target->pids.count && !(settings->layout.quiet & QUIET_ATTACH) &&
           !settings->json;
}

static int check_directory_of(const char *prefix)
{
    AUTO_FREE char *copy = alloc_string(prefix);

    if (access(dirname(copy), W_OK) < 0)
        return log_error(errno, "cannot write to %s.*: %m; choose another place with -o", prefix);
    return 0;
}

static int start(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);
    struct output *output = &report->settings.output;
    int error = report->settings.file_for_each_thread ? check_directory_of(output->path)
                                                      : output_open(output) ?: spool_start(output, &report->spool);

    if (!error && tells_of_pids(&report->settings))
        trace_notice_attach(report->settings.target);
    return error;
}

static void print_interval(struct strace_report *report, uint64_t end)
{
    int64_t offset = report->trace.realtime_offset_ns;

    trace_text_interrupt(&report->text);
    syscall_sums_print(&report->sums, &report->out,
                       &(struct sums_interval){report->interval_start + offset, end + offset});
    report->interval_start = end;
}

/* The probe that sums in the kernel closes its own intervals. For single calls, their times do. */
static void follow_intervals(struct strace_report *report, const struct record_header *record)
{
    uint64_t length = report->settings.interval_ns;
    uint64_t time = record->time;

    if (record->kind == RECORD_CLOCK)
        report->interval_start = time;
    if (record->kind == RECORD_SYSCALL)
        time += ((const struct syscall_record *)record)->duration_ns;
    report->latest = GREATER(report->latest, time);

    if (record->kind == RECORD_SLICE) {
        print_interval(report, time);
    } else if (record->kind == RECORD_SYSCALL && time > report->interval_start &&
               time - report->interval_start >= length) {
        uint64_t next_start = time - (time - report->interval_start) % length;

        print_interval(report, report->interval_start + length);
        if (report->interval_start < next_start)
            print_interval(report, next_start);
    }
}

static int hand_over(struct strace_report *report)
{
    return report->spool ? spool_add(report->spool, &report->out)
                         : trace_files_flush(&report->files);
}

static int accept(struct record_sink *sink, const struct record_header *record)
{
    struct strace_report *report = report_of(sink);

    if (UNLIKELY(report->settings.interval_ns))
        follow_intervals(report, record);
    if (UNLIKELY(record->kind == RECORD_THREAD_BEGAN) && report->settings.output.path &&
        tells_of_pids(&report->settings))
        trace_notice_thread((const void *)record);
    if (record->kind == RECORD_SYSCALL_SUMMARY)
        syscall_sums_add(&report->sums, (const void *)record);
    else
        trace_accept(&report->trace, record);
    return report->out.length >= BATCH_BYTES ? hand_over(report) : report->files.error;
}

static int flush(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    trace_release_signals(&report->trace, clock_now_ns() - SIGNAL_PATIENCE_NS);
    return hand_over(report);
}

static bool congested(struct record_sink *sink)
{
    return report_of(sink)->spool && spool_is_full(report_of(sink)->spool);
}

static int finish(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    trace_release_signals(&report->trace, UINT64_MAX);
    trace_text_finish(&report->text);
    if (!report->settings.interval_ns)
        syscall_sums_print(&report->sums, &report->out, NULL);
    else if (idmap_count(&report->sums.processes))
        print_interval(report, GREATER(report->latest, report->interval_start));
    hand_over(report);

    int error = trace_files_finish(&report->files) ?: spool_finish(TAKE(report->spool));
    if (!error && tells_of_pids(&report->settings))
        trace_notice_detach(report->settings.target, &report->trace);
    if (!error)
        trace_notice_stacks(&report->trace);
    return error ?: output_close(&report->settings.output);
}

static void choose_listeners(struct strace_report *report)
{
    const struct strace_report_settings *settings = &report->settings;
    struct trace *trace = &report->trace;

    trace_text_init(&report->text, settings->layout, trace, &report->out);
    trace_json_init(&report->json, settings->layout.values, trace, &report->out);
    trace_files_init(&report->files, settings->output, settings->layout, trace);

    struct trace_listener *printer = settings->json                   ? &report->json.listener
                                     : settings->file_for_each_thread ? &report->files.listener
                                                                      : &report->text.listener;

    trace_summing_init(&report->summing, &report->sums, printer, settings->trace);
    trace->listener = settings->summary ? &report->summing.listener : printer;
}

struct record_sink *strace_report_new(const struct strace_report_settings *settings,
                                      const struct selection *selection)
{
    struct strace_report *report = NEW(struct strace_report);

    report->sink = (struct record_sink){start, accept, flush, congested, finish};
    report->settings = *settings;
    report->settings.layout.names_new_threads = !settings->output.path;
    report->settings.layout.attaches_to_several =
        target_is_several(settings->target) && !settings->target->command;
    report->trace.selection = selection;
    report->sums =
        (struct syscall_sums){&report->settings.table, settings->per_process, settings->json};
    choose_listeners(report);
    return &report->sink;
}

void strace_report_free(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    trace_files_finish(&report->files);
    spool_finish(report->spool);
    output_close(&report->settings.output);
    syscall_sums_free(&report->sums);
    trace_free(&report->trace);
    strbuf_free(&report->out);
    free(report);
}
