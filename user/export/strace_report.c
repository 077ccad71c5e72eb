#include "export/strace_report.h"

#include "arch/syscalls.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "decode/table.h"
#include "export/syscall_table.h"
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
    struct call_summary summaries[ABI_COUNT];
};

static struct strace_report *report_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct strace_report, sink);
}

static int start(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    return output_open(&report->settings.output)
               ?: spool_start(&report->settings.output, &report->spool);
}

static void add_summary(struct strace_report *report, const struct summary_record *record)
{
    enum syscall_abi abi = record->abi == ABI_COMPAT ? ABI_COMPAT : ABI_NATIVE;
    const char *name = table_name(syscall_slot(abi, record->number));

    call_summary_add(&report->summaries[abi], name ?: "(unknown)", record);
}

static int accept(struct record_sink *sink, const struct record_header *record)
{
    struct strace_report *report = report_of(sink);

    if (record->kind == RECORD_SYSCALL_SUMMARY)
        add_summary(report, (const void *)record);
    else
        trace_accept(&report->trace, record);
    return report->out.length >= BATCH_BYTES ? spool_add(report->spool, &report->out) : 0;
}

static int flush(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    trace_release_signals(&report->trace, clock_now_ns() - SIGNAL_PATIENCE_NS);
    return spool_add(report->spool, &report->out);
}

static bool congested(struct record_sink *sink)
{
    return spool_is_full(report_of(sink)->spool);
}

static void print_summaries(struct strace_report *report)
{
    for (int abi = 0; abi < ABI_COUNT; abi++) {
        struct call_summary *summary = &report->summaries[abi];

        if (!summary->rows.count)
            continue;
        if (abi != ABI_NATIVE)
            strbuf_printf(&report->out, "System call usage summary for %s mode:\n",
                          arch_abi_names[abi]);
        call_summary_sort(summary, CALL_ORDER_TIME);
        syscall_table_print(&report->out, summary);
    }
}

static int finish(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    trace_release_signals(&report->trace, UINT64_MAX);
    trace_text_finish(&report->text);
    print_summaries(report);
    spool_add(report->spool, &report->out);
    return spool_finish(TAKE(report->spool)) ?: output_close(&report->settings.output);
}

struct record_sink *strace_report_new(const struct strace_report_settings *settings,
                                      const struct selection *selection)
{
    struct strace_report *report = NEW(struct strace_report);

    report->sink = (struct record_sink){start, accept, flush, congested, finish};
    report->settings = *settings;
    report->trace = (struct trace){selection, &report->text.listener};
    trace_text_init(&report->text, settings->layout, &report->trace, &report->out,
                    settings->launched);
    return &report->sink;
}

void strace_report_free(struct record_sink *sink)
{
    struct strace_report *report = report_of(sink);

    spool_finish(report->spool);
    output_close(&report->settings.output);
    for (int abi = 0; abi < ABI_COUNT; abi++)
        call_summary_free(&report->summaries[abi]);
    trace_free(&report->trace);
    strbuf_free(&report->out);
    free(report);
}
