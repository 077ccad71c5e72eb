#include "run/provenance.h"

#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "os/procfs.h"
#include "record/build.h"
#include "sonde/profile_record.h"

static struct provenance *provenance_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct provenance, sink);
}

static const char *read_command_line(struct strbuf *words)
{
    static const char cut[] = "...";

    if (procfs_read(words, "/proc/self/cmdline") || !words->length)
        return "";
    for (size_t i = 0; i + 1 < words->length; i++)
        if (!words->data[i])
            words->data[i] = ' ';
    if (words->length > ORIGIN_COMMAND_SIZE)
        memcpy(words->data + ORIGIN_COMMAND_SIZE - sizeof(cut), cut, sizeof(cut));
    return words->data;
}

static int send_origin(struct record_sink *sink, uint64_t time)
{
    CLEANUP(strbuf_free) struct strbuf words = {};
    CLEANUP(strbuf_free) struct strbuf record = {};
    struct origin_record origin = {
        .header = {.kind = RECORD_ORIGIN, .time = time},
        .cpus = sysconf(_SC_NPROCESSORS_ONLN),
    };
    struct utsname system = {};

    uname(&system);
    snprintf(origin.host, sizeof(origin.host), "%s", system.nodename);
    snprintf(origin.kernel, sizeof(origin.kernel), "%s", system.release);
    return sink->accept(
        sink, record_append_named(&record, &origin, sizeof(origin), read_command_line(&words)));
}

static int forward(struct record_sink *sink, const struct record_header *record)
{
    struct record_sink *next = provenance_of(sink)->next;
    int error = next->accept(next, record);

    return !error && record->kind == RECORD_CLOCK ? send_origin(next, record->time) : error;
}

static int start(struct record_sink *sink)
{
    provenance_of(sink)->startup_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    return sink_step(provenance_of(sink)->next, start);
}

static int flush(struct record_sink *sink)
{
    return sink_step(provenance_of(sink)->next, flush);
}

static bool congested(struct record_sink *sink)
{
    return sink_step(provenance_of(sink)->next, congested);
}

static int finish(struct record_sink *sink)
{
    struct provenance *provenance = provenance_of(sink);
    struct record_sink *next = provenance->next;
    struct cost_record cost = {
        .header = {.kind = RECORD_COST, .size = sizeof(cost), .time = clock_now_ns()},
        .startup_ns = provenance->startup_ns,
        .recorder_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - provenance->startup_ns,
    };

    return next->accept(next, &cost.header) ?: sink_step(next, finish);
}

void provenance_init(struct provenance *provenance, struct record_sink *next)
{
    *provenance = (struct provenance){{start, forward, flush, congested, finish}, next};
}
