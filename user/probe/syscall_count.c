#include "probe/syscall_count.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/loader.h"
#include "probe/tracker.h"
#include "record/totals.h"
#include "syscall_count.skel.h"

#define PURPOSE "count system calls"
#define TICK_MS 50
#define SLOTS_PER_BATCH 128

struct syscall_count {
    struct probe probe;
    const struct selection *selection;
    struct syscall_count_bpf *skeleton;
};

static struct syscall_count *count_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct syscall_count, probe);
}

static int attach(struct probe *probe, const struct target *target)
{
    struct syscall_count *count = count_of(probe);
    struct syscall_count_bpf *skeleton = count->skeleton = syscall_count_bpf__open();

    if (!skeleton)
        return log_error(errno, "cannot " PURPOSE ": %m; add --debug for the details");
    skeleton->rodata->call_filter = selection_filter(count->selection);
    for (size_t slot = 0; slot < SYSCALL_SLOTS; slot++)
        skeleton->bss->plans[slot].traced = count->selection->traced.has[slot];

    int error = tracker_configure(skeleton->obj, &skeleton->rodata->target_settings, target);
    error = error ?: loader_load(skeleton->skeleton, PURPOSE);
    error = error ?: loader_attach(skeleton->skeleton, PURPOSE);
    if (error)
        return error;
    skeleton->bss->attach_time = clock_now_ns();
    return tracker_enrol(skeleton->obj, &skeleton->bss->target_counters, target);
}

static bool target_gone(struct probe *probe)
{
    return tracker_is_empty(&count_of(probe)->skeleton->bss->target_counters);
}

static int send_slot(struct record_sink *sink, uint32_t slot, const struct call_totals *per_cpu,
                     int cpus)
{
    struct summary_record summary = {
        .header = {RECORD_SYSCALL_SUMMARY, .size = sizeof(summary), .time = clock_now_ns()},
        .number = slot % SYSCALL_NUMBERS,
        .abi = slot / SYSCALL_NUMBERS,
    };

    for (int cpu = 0; cpu < cpus; cpu++)
        totals_add(&summary.totals, &per_cpu[cpu]);
    return summary.totals.calls ? sink->accept(sink, &summary.header) : 0;
}

static int send_totals(int map, struct record_sink *sink)
{
    int cpus = libbpf_num_possible_cpus();
    AUTO_FREE struct call_totals *values =
        alloc_zeroed(GREATER(cpus, 1), SLOTS_PER_BATCH * sizeof(*values));
    __u32 slots[SLOTS_PER_BATCH], position;
    int error = 0;

    for (uint32_t first = 0; !error && first < SYSCALL_SLOTS; first += SLOTS_PER_BATCH) {
        __u32 count = SLOTS_PER_BATCH;

        error = cpus < 0 ? cpus
                         : bpf_map_lookup_batch(map, first ? &position : NULL, &position, slots,
                                                values, &count, NULL);
        if (error)
            return log_error(error, "cannot read the counts: %m; run `sonde doctor`");
        for (uint32_t i = 0; !error && i < count; i++)
            error = send_slot(sink, slots[i], &values[(size_t)i * cpus], cpus);
    }
    return error;
}

static int stop(struct probe *probe, struct record_sink *sink)
{
    struct syscall_count_bpf *skeleton = count_of(probe)->skeleton;

    /* First the exits: with no entries, each would look like a call that seccomp denied. */
    bpf_link__destroy(TAKE(skeleton->links.count_exit));
    syscall_count_bpf__detach(skeleton);
    return send_totals(bpf_map__fd(skeleton->maps.totals), sink)
               ?: loader_send_losses(skeleton->obj, skeleton->bss->losses, sink);
}

static void destroy(struct probe *probe)
{
    syscall_count_bpf__destroy(count_of(probe)->skeleton);
    free(count_of(probe));
}

struct probe *syscall_count_new(const struct selection *selection)
{
    static const struct probe_ops ops = {attach, NULL, target_gone, stop, destroy, TICK_MS};
    struct syscall_count *count = NEW(struct syscall_count);

    *count = (struct syscall_count){{&ops}, selection};
    return &count->probe;
}
