#include "probe/call_count.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/loader.h"
#include "record/build.h"

#include "call_count.skel.h"

struct call_count {
    struct probe probe;
    struct placer_client *client;
    struct call_count_bpf *skeleton;
    struct placer *placer;
};

static struct call_count *from_probe(struct probe *probe)
{
    return CONTAINER_OF(probe, struct call_count, probe);
}

static int attach(struct probe *probe, const struct target *target)
{
    struct call_count *counter = from_probe(probe);
    struct call_count_bpf *skeleton = counter->skeleton = call_count_bpf__open();
    const char *purpose = counter->client->purpose;

    if (!skeleton)
        return log_error(errno, "cannot %s: %m; add --debug for libbpf's log", purpose);

    int error = placer_open(counter->client, target, skeleton->obj, PLACER_GLOBALS(skeleton),
                            &counter->placer);
    if (error)
        return error;
    bpf_map__set_max_entries(skeleton->maps.sums, placer_function_limit(counter->placer));
    error = loader_load(skeleton->skeleton, purpose) ?: loader_attach(skeleton->skeleton, purpose);
    error = error ?: placer_attach(counter->placer);
    probe->wake_fd = placer_wake_fd(counter->placer);
    return error;
}

static int poll_placer(struct probe *probe, struct record_sink *sink)
{
    return placer_poll(from_probe(probe)->placer, sink);
}

static bool target_gone(struct probe *probe)
{
    return placer_target_is_gone(from_probe(probe)->placer);
}

static int send_summary(struct record_sink *sink, pid_t pid, const char *name, int flags,
                        struct call_totals totals)
{
    CLEANUP(strbuf_free) struct strbuf buffer = {};
    struct summary_record record = {
        .header = {RECORD_FUNCTION_SUMMARY, flags, .time = clock_now_ns(), .pid = pid},
        .totals = totals,
    };

    if (!totals.calls)
        return 0;
    return sink->accept(sink, record_append_named(&buffer, &record, sizeof(record), name));
}

/* A call may begin on one CPU and end on another. */
static int send_function(struct record_sink *sink, pid_t pid, const char *name,
                         const struct function_sums *per_cpu, int cpus)
{
    struct call_totals timed = {.min_ns = UINT64_MAX};
    __u64 calls = 0;

    for (const struct function_sums *sum = per_cpu; sum < per_cpu + cpus; sum++) {
        calls += sum->calls;
        if (!sum->timed_calls)
            continue;
        timed.calls += sum->timed_calls;
        timed.total_ns += sum->total_ns;
        timed.min_ns = LESSER(timed.min_ns, sum->min_ns);
        timed.max_ns = GREATER(timed.max_ns, sum->max_ns);
    }
    timed.calls = LESSER(timed.calls, calls);
    return send_summary(sink, pid, name, 0, timed)
               ?: send_summary(sink, pid, name, SUMMARY_UNTIMED,
                               (struct call_totals){.calls = calls - timed.calls});
}

static int send_file(struct call_count *counter, const struct probed_file *file,
                     struct record_sink *sink)
{
    int cpus = libbpf_num_possible_cpus();
    AUTO_FREE struct function_sums *per_cpu = alloc_zeroed(GREATER(cpus, 1), sizeof(*per_cpu));
    __u32 key = file->first_function;

    ARRAY_FOREACH (name, &file->plan.functions) {
        int error = cpus < 0 ? cpus
                             : bpf_map_lookup_elem(bpf_map__fd(counter->skeleton->maps.sums), &key,
                                                   per_cpu);

        if (error)
            return log_error(error, "cannot read the counts: %m; run `sonde doctor`");
        error = send_function(sink, file->pid, *name, per_cpu, cpus);
        if (error)
            return error;
        key++;
    }
    return 0;
}

static int stop(struct probe *probe, struct record_sink *sink)
{
    struct call_count *counter = from_probe(probe);
    const struct probed_file *file;
    int error = placer_stop(counter->placer, sink);

    for (size_t i = 0; !error && (file = placer_file(counter->placer, i)); i++)
        error = send_file(counter, file, sink);
    return error;
}

static void destroy(struct probe *probe)
{
    struct call_count *counter = from_probe(probe);

    placer_free(counter->placer);
    call_count_bpf__destroy(counter->skeleton);
    free(counter);
}

struct probe *call_count_probe_new(struct placer_client *client)
{
    static const struct probe_ops ops = {
        .attach = attach,
        .poll = poll_placer,
        .target_gone = target_gone,
        .stop = stop,
        .destroy = destroy,
        .tick_ms = 20,
    };
    struct call_count *counter = NEW(struct call_count);

    counter->probe.ops = &ops;
    counter->client = client;
    return &counter->probe;
}
