#include "probe/call_count.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/loader.h"
#include "probe/tracker.h"
#include "probe/uprobe.h"
#include "probe/uprobe_support.h"
#include "record/build.h"
#include "record/loss.h"
#include "sites/plan.h"
#include "sites/program.h"

#include "call_count.skel.h"

#define PURPOSE "count library calls"

/* Classic uprobes are slow to detach. Past the first number we give up times to use fewer. */
#define CLASSIC_SITES_WANTED 128
#define CLASSIC_SITES_MAX 2048

struct process {
    struct program program;
    struct site_plan plan;
    /* Where its part of each map begins. */
    __u32 first_site;
    __u32 first_function;
};

struct call_count {
    struct probe probe;
    struct call_count_bpf *skeleton;
    ARRAY(struct process) processes;
    __u32 site_count;
    __u32 function_count;
    struct uprobe_set lasting;
    struct uprobe_set shared; /* the SITE_SHARED ones, which go early if they cost too much */
};

static struct call_count *from_probe(struct probe *probe)
{
    return CONTAINER_OF(probe, struct call_count, probe);
}

/* `path` is NULL for a process that is already running. */
static int plan_process(struct call_count *counter, pid_t pid, const char *path)
{
    /* A second set of probes would count each call twice. */
    ARRAY_FOREACH (known, &counter->processes)
        if (known->program.pid == pid)
            return 0;

    size_t budget = counter->lasting.multi
                        ? SIZE_MAX
                        : CLASSIC_SITES_WANTED - LESSER(counter->site_count, CLASSIC_SITES_WANTED);
    struct process *process =
        ARRAY_PUSH(&counter->processes,
                   {.first_site = counter->site_count, .first_function = counter->function_count});
    struct program *program = &process->program;
    int error = path ? program_of_command(path, pid, program) : program_of_process(pid, program);

    error =
        error ?: site_plan_library_calls(program->binary, program->name, budget, &process->plan);
    counter->site_count += process->plan.sites.count;
    counter->function_count += process->plan.functions.count;
    return error;
}

static int load(struct call_count *counter, const struct target *target)
{
    struct call_count_bpf *skeleton = counter->skeleton = call_count_bpf__open();

    if (!skeleton)
        return log_error(errno, "cannot " PURPOSE ": %m; add --debug for libbpf's log");
    skeleton->rodata->probes_need_main_thread = !counter->lasting.multi;
    uprobe_prepare(skeleton->progs.on_site, counter->lasting.multi);
    bpf_map__set_max_entries(skeleton->maps.sites, counter->site_count);
    bpf_map__set_max_entries(skeleton->maps.sums, GREATER(counter->function_count, 1));
    return tracker_configure(skeleton->obj, &skeleton->rodata->target_settings, target)
               ?: loader_load(skeleton->skeleton, PURPOSE)
                      ?: loader_attach(skeleton->skeleton, PURPOSE);
}

static int check_classic_uprobes(const struct call_count *counter)
{
    int error = uprobe_check_usable();

    if (error)
        return log_error(error, "cannot " PURPOSE
                                ": the kernel allows no uprobes (%m); run `sonde doctor`");
    if (counter->site_count > CLASSIC_SITES_MAX)
        return log_error(E2BIG,
                         "cannot " PURPOSE ": it takes %u probes, and without uprobe-multi links "
                         "the limit is %d; use Linux 6.10 or later",
                         counter->site_count, CLASSIC_SITES_MAX);
    return 0;
}

static int write_sites(struct call_count *counter, const struct process *process)
{
    __u32 count = process->plan.sites.count;
    AUTO_FREE __u32 *keys = alloc_zeroed(count, sizeof(*keys));
    AUTO_FREE struct call_site *sites = alloc_zeroed(count, sizeof(*sites));

    for (__u32 i = 0; i < count; i++) {
        keys[i] = process->first_site + i;
        sites[i] = process->plan.sites.items[i].site;
        sites[i].function += process->first_function;
    }
    return bpf_map_update_batch(bpf_map__fd(counter->skeleton->maps.sites), keys, sites, &count,
                                NULL);
}

static int attach_sites(struct call_count *counter, struct process *process, bool shared)
{
    struct site_plan *plan = &process->plan;
    ARRAY(struct uprobe_point) points = {};

    ARRAY_FOREACH (planned, &plan->sites)
        if (!!(planned->site.flags & SITE_SHARED) == shared)
            ARRAY_PUSH(&points,
                       {planned->offset, process->first_site + (planned - plan->sites.items)});

    int error = uprobe_attach(shared ? &counter->shared : &counter->lasting,
                              counter->skeleton->progs.on_site, process->program.binary->fd,
                              process->program.pid, points.items, points.count);
    ARRAY_FOREACH (point, &points) {
        const struct call_site *site = &plan->sites.items[point->cookie - process->first_site].site;

        if (point->refused && site->kind != SITE_NO_CALL)
            ARRAY_PUSH(&plan->unseen, plan->functions.items[site->function]);
    }
    ARRAY_FREE(&points);
    return error;
}

static int attach_process(struct call_count *counter, struct process *process)
{
    int error = write_sites(counter, process) ?: attach_sites(counter, process, false)
                    ?: attach_sites(counter, process, true);

    if (error)
        return log_error(error, "cannot place probes in %s: %m; %s", process->program.name,
                         error == -EMFILE  ? "raise `ulimit -Hn`"
                         : error == -ESRCH ? "give a process that is still running"
                                           : "run `sonde doctor`, or copy it to a local disk");
    return program_check_unchanged(&process->program);
}

static void describe_plan(const struct process *process)
{
    const char *name = process->program.name;
    size_t stepped = 0;

    ARRAY_FOREACH (planned, &process->plan.sites)
        stepped += !!(planned->site.flags & SITE_STEPPED);
    log_debug("%s: %zu probes for %zu functions, of which %zu single-step", name,
              process->plan.sites.count, process->plan.functions.count, stepped);
    ARRAY_FOREACH (function, &process->plan.unseen)
        log_debug("%s: a call to %s cannot be probed safely", name, *function);

    if (process->program.interprets_script)
        log_notice("the command is a script, so the calls are those of %s", name);
    if (process->plan.is_sparse)
        log_notice("timing %s takes too many probes for a kernel without uprobe-multi links, so "
                   "calls are only counted; Linux 6.10 has them",
                   name);
}

static int attach(struct probe *probe, const struct target *target)
{
    struct call_count *counter = from_probe(probe);
    bool multi = uprobe_has_multi_links();

    counter->lasting.multi = counter->shared.multi = multi;
    int error = target->child ? plan_process(counter, target->child, target->program) : 0;
    ARRAY_FOREACH (pid, &target->pids)
        error = error ?: plan_process(counter, *pid, NULL);

    error = error ?: load(counter, target) ?: multi ? 0 : check_classic_uprobes(counter);
    ARRAY_FOREACH (process, &counter->processes)
        error = error ?: attach_process(counter, process);
    /* Last, so that counting begins at all sites at once. */
    error = error
                ?: tracker_enrol(counter->skeleton->obj, &counter->skeleton->bss->target_counters,
                                 target);
    if (error)
        return error;
    ARRAY_FOREACH (process, &counter->processes)
        describe_plan(process);
    return 0;
}

static int drop_costly_sites(struct probe *probe, struct record_sink *sink)
{
    struct call_count *counter = from_probe(probe);

    if (counter->shared.links.count && counter->skeleton->bss->shared_sites_cost_too_much) {
        log_debug("removing the probes that fire mostly without a call");
        uprobe_detach(&counter->shared);
    }
    return 0;
}

static bool target_gone(struct probe *probe)
{
    return tracker_is_empty(&from_probe(probe)->skeleton->bss->target_counters);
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

static int send_process(struct call_count *counter, const struct process *process,
                        struct record_sink *sink)
{
    int cpus = libbpf_num_possible_cpus();
    AUTO_FREE struct function_sums *per_cpu = alloc_zeroed(GREATER(cpus, 1), sizeof(*per_cpu));
    __u32 key = process->first_function;

    ARRAY_FOREACH (name, &process->plan.functions) {
        int error = cpus < 0 ? cpus
                             : bpf_map_lookup_elem(bpf_map__fd(counter->skeleton->maps.sums), &key,
                                                   per_cpu);

        if (error)
            return log_error(error, "cannot read the counts: %m; run `sonde doctor`");
        error = send_function(sink, process->program.pid, *name, per_cpu, cpus);
        if (error)
            return error;
        key++;
    }
    return loss_send(sink, LOSS_CALL_SITES, process->plan.unseen.count);
}

static int stop(struct probe *probe, struct record_sink *sink)
{
    struct call_count *counter = from_probe(probe);
    size_t detach_ms =
        (counter->lasting.links.count + counter->shared.links.count) * UPROBE_CLASSIC_DETACH_MS;
    int error = 0;

    counter->skeleton->bss->stopped = true;
    ARRAY_FOREACH (process, &counter->processes)
        error = error ?: send_process(counter, process, sink);
    if (!counter->lasting.multi && detach_ms >= 1000 && !target_gone(probe))
        log_notice("this kernel needs about %zu s more to remove the probes", detach_ms / 1000);
    return error
               ?: loader_send_losses(counter->skeleton->obj, counter->skeleton->bss->losses, sink);
}

static void destroy(struct probe *probe)
{
    struct call_count *counter = from_probe(probe);

    uprobe_detach(&counter->shared);
    uprobe_detach(&counter->lasting);
    call_count_bpf__destroy(counter->skeleton);
    ARRAY_FOREACH (process, &counter->processes) {
        site_plan_free(&process->plan);
        program_free(&process->program);
    }
    ARRAY_FREE(&counter->processes);
    free(counter);
}

struct probe *call_count_probe_new(void)
{
    static const struct probe_ops ops = {
        .attach = attach,
        .poll = drop_costly_sites,
        .target_gone = target_gone,
        .stop = stop,
        .destroy = destroy,
        .tick_ms = 20,
    };
    struct call_count *counter = NEW(struct call_count);

    counter->probe.ops = &ops;
    return &counter->probe;
}
