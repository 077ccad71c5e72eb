#include "export/ltrace_report.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "export/trace_notices.h"
#include "os/spool.h"

/* Small enough to be in the cache still when it is written. */
#define BATCH_BYTES (256 << 10)
/* How long a call, or a signal that met one, waits for its end before it is shown alone. */
#define PATIENCE_NS (40 * NS_PER_MS)

struct ltrace_report {
    struct record_sink sink;
    struct output output;
    const struct target *target;
    struct spool *spool;
    struct strbuf out;

    struct trace trace;
    struct traced_calls calls;
    struct ltrace_text text;
    struct ltrace_json json;
};

static struct ltrace_report *report_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct ltrace_report, sink);
}

static int start(struct record_sink *sink)
{
    struct ltrace_report *report = report_of(sink);

    report->calls.launched = report->target->child;
    return output_open(&report->output) ?: spool_start(&report->output, &report->spool);
}

static int accept(struct record_sink *sink, const struct record_header *record)
{
    struct ltrace_report *report = report_of(sink);

    traced_calls_accept(&report->calls, record);
    return report->out.length >= BATCH_BYTES ? spool_add(report->spool, &report->out) : 0;
}

static int release(struct ltrace_report *report, uint64_t time)
{
    const struct traced_call *unshown = report->calls.unshown;

    if (unshown && (traced_call_record(unshown)->header.time < time || report->trace.held_signals))
        traced_calls_flush(&report->calls);
    trace_release_signals(&report->trace, time);
    return spool_add(report->spool, &report->out);
}

static int flush(struct record_sink *sink)
{
    return release(report_of(sink), clock_now_ns() - PATIENCE_NS);
}

static bool congested(struct record_sink *sink)
{
    return spool_is_full(report_of(sink)->spool);
}

static int finish(struct record_sink *sink)
{
    struct ltrace_report *report = report_of(sink);

    release(report, UINT64_MAX);
    trace_text_finish(&report->text.lines);
    spool_add(report->spool, &report->out);

    int error = spool_finish(TAKE(report->spool));
    if (!error)
        trace_notice_stacks(&report->trace);
    return error ?: output_close(&report->output);
}

struct record_sink *ltrace_report_new(const struct ltrace_report_settings *settings,
                                      const struct target *target,
                                      const struct selection *selection,
                                      const struct traced_functions *functions)
{
    struct ltrace_report *report = NEW(struct ltrace_report);

    report->sink = (struct record_sink){start, accept, flush, congested, finish};
    report->output = settings->output;
    report->target = target;
    report->trace.selection = selection;
    report->trace.listener = settings->json ? &report->json.events.listener : &report->text.events;
    report->calls = (struct traced_calls){
        .functions = functions,
        .listener = settings->json ? &report->json.calls : &report->text.calls,
        .trace = &report->trace,
        .stack_frames = settings->stack_frames,
    };
    report->text.indent_step = settings->indent_step;
    ltrace_text_init(&report->text, settings->layout, &report->calls, &report->out);
    ltrace_json_init(&report->json, &report->calls, &report->out);
    return &report->sink;
}

void ltrace_report_free(struct record_sink *sink)
{
    struct ltrace_report *report = report_of(sink);

    spool_finish(report->spool);
    output_close(&report->output);
    traced_calls_free(&report->calls);
    trace_free(&report->trace);
    strbuf_free(&report->out);
    free(report);
}
