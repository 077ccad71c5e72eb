#include "probe/placer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/log.h"
#include "probe/loader.h"
#include "probe/tracker.h"
#include "probe/uprobe.h"
#include "probe/uprobe_support.h"
#include "record/loss.h"
#include "sites/program.h"

/* Classic uprobes are slow to detach. Past the first number we give up times to use fewer. */
#define CLASSIC_SITES_WANTED 128
#define CLASSIC_SITES_MAX 2048

struct process {
    struct program program;
    struct probed_file file;
    __u32 first_site;
};

struct placer {
    struct placer_client *client;
    const struct target *target;
    struct bpf_object *object;
    struct placer_globals globals;
    ARRAY(struct process *) processes;
    __u32 site_count;
    __u32 function_count;
    struct uprobe_set lasting;
    struct uprobe_set shared; /* the SITE_SHARED ones, which go early if they cost too much */
};

/* `path` is NULL for a process that is already running. */
static int plan_process(struct placer *placer, pid_t pid, const char *path)
{
    /* A second set of probes would count each call twice. */
    ARRAY_FOREACH (known, &placer->processes)
        if ((*known)->program.pid == pid)
            return 0;

    struct process *process = *ARRAY_PUSH(&placer->processes, NEW(struct process));
    struct program *program = &process->program;
    struct probed_file *file = &process->file;
    int error = path ? program_of_command(path, pid, program) : program_of_process(pid, program);

    *file = (struct probed_file){program->name, program->binary, pid,
                                 .first_function = placer->function_count};
    file->request.is_program = true;
    file->request.site_budget =
        placer->lasting.multi
            ? SIZE_MAX
            : CLASSIC_SITES_WANTED - LESSER(placer->site_count, CLASSIC_SITES_WANTED);
    process->first_site = placer->site_count;
    error = error ?: placer->client->choose(placer->client, file);
    error = error ?: site_plan(file->binary, file->path, &file->request, &file->plan);
    placer->site_count += file->plan.sites.count;
    placer->function_count += file->plan.functions.count;
    return error;
}

static struct bpf_program *site_program(const struct placer *placer)
{
    return bpf_object__find_program_by_name(placer->object, "on_site");
}

static struct bpf_map *site_map(const struct placer *placer)
{
    return bpf_object__find_map_by_name(placer->object, "sites");
}

int placer_open(struct placer_client *client, const struct target *target,
                struct bpf_object *object, struct placer_globals globals, struct placer **opened)
{
    struct placer *placer = *opened = NEW(struct placer);
    bool multi = uprobe_has_multi_links();

    *placer =
        (struct placer){client, target, object, globals, .lasting = {multi}, .shared = {multi}};

    int error = target->child ? plan_process(placer, target->child, target->program) : 0;
    ARRAY_FOREACH (pid, &target->pids)
        error = error ?: plan_process(placer, *pid, NULL);
    globals.site_control->probes_need_main_thread = !multi;
    uprobe_prepare(site_program(placer), multi);
    bpf_map__set_max_entries(site_map(placer), GREATER(placer->site_count, 1));
    return error ?: tracker_configure(object, globals.target_settings, target);
}

static int check_classic_uprobes(const struct placer *placer)
{
    int error = uprobe_check_usable();

    if (error)
        return log_error(error, "cannot %s: the kernel allows no uprobes (%m); run `sonde doctor`",
                         placer->client->purpose);
    if (placer->site_count > CLASSIC_SITES_MAX)
        return log_error(E2BIG,
                         "cannot %s: it takes %u probes, and without uprobe-multi links "
                         "the limit is %d; use Linux 6.10 or later",
                         placer->client->purpose, placer->site_count, CLASSIC_SITES_MAX);
    return 0;
}

static int write_sites(struct placer *placer, const struct process *process)
{
    __u32 count = process->file.plan.sites.count;
    AUTO_FREE __u32 *keys = alloc_zeroed(count, sizeof(*keys));
    AUTO_FREE struct call_site *sites = alloc_zeroed(count, sizeof(*sites));

    for (__u32 i = 0; i < count; i++) {
        keys[i] = process->first_site + i;
        sites[i] = process->file.plan.sites.items[i].site;
        sites[i].function += process->file.first_function;
        sites[i].place += process->file.first_function;
    }
    return bpf_map_update_batch(bpf_map__fd(site_map(placer)), keys, sites, &count, NULL);
}

static int attach_sites(struct placer *placer, struct process *process, bool shared)
{
    struct site_plan *plan = &process->file.plan;
    ARRAY(struct uprobe_point) points = {};

    ARRAY_FOREACH (planned, &plan->sites)
        if (!!(planned->site.flags & SITE_SHARED) == shared)
            ARRAY_PUSH(&points,
                       {planned->offset, process->first_site + (planned - plan->sites.items)});

    int error = uprobe_attach(shared ? &placer->shared : &placer->lasting, site_program(placer),
                              process->program.binary->fd, process->program.pid, points.items,
                              points.count);
    ARRAY_FOREACH (point, &points) {
        const struct call_site *site = &plan->sites.items[point->cookie - process->first_site].site;

        if (point->refused && site->kind != SITE_NO_CALL)
            ARRAY_PUSH(&plan->unseen, plan->functions.items[site->function]);
        if (point->refused && (site->flags & (SITE_ENTERS | SITE_REACHES)))
            ARRAY_PUSH(&plan->unseen, plan->functions.items[site->place]);
    }
    ARRAY_FREE(&points);
    return error;
}

static int attach_process(struct placer *placer, struct process *process)
{
    int error = write_sites(placer, process) ?: attach_sites(placer, process, false)
                    ?: attach_sites(placer, process, true);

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

    ARRAY_FOREACH (planned, &process->file.plan.sites)
        stepped += !!(planned->site.flags & SITE_STEPPED);
    log_debug("%s: %zu probes for %zu functions, of which %zu single-step", name,
              process->file.plan.sites.count, process->file.plan.functions.count, stepped);
    ARRAY_FOREACH (function, &process->file.plan.unseen)
        log_debug("%s: a call to %s cannot be probed safely", name, *function);

    if (process->program.interprets_script)
        log_notice("the command is a script, so the calls are those of %s", name);
    if (process->file.plan.is_sparse)
        log_notice("timing %s takes too many probes for a kernel without uprobe-multi links, so "
                   "calls are only counted; Linux 6.10 has them",
                   name);
}

int placer_attach(struct placer *placer)
{
    struct placer_client *client = placer->client;
    int error = placer->lasting.multi ? 0 : check_classic_uprobes(placer);

    ARRAY_FOREACH (process, &placer->processes) {
        if (!error && client->prepare)
            error = client->prepare(client, &(*process)->file);
        error = error ?: attach_process(placer, *process);
    }
    /* Last, so that calls are seen at all sites at once. */
    error = error ?: tracker_enrol(placer->object, placer->globals.target_counters, placer->target);
    if (error)
        return error;
    ARRAY_FOREACH (process, &placer->processes)
        describe_plan(*process);
    return 0;
}

int placer_poll(struct placer *placer, struct record_sink *sink)
{
    if (placer->shared.links.count && placer->globals.site_control->shared_sites_cost_too_much) {
        log_debug("removing the probes that fire mostly without a call");
        uprobe_detach(&placer->shared);
    }
    return 0;
}

bool placer_target_is_gone(const struct placer *placer)
{
    return tracker_is_empty(placer->globals.target_counters);
}

__u32 placer_function_limit(const struct placer *placer)
{
    return GREATER(placer->function_count, 1);
}

struct probed_file *placer_file(const struct placer *placer, size_t index)
{
    return index < placer->processes.count ? &placer->processes.items[index]->file : NULL;
}

int placer_stop(struct placer *placer, struct record_sink *sink)
{
    size_t detach_ms =
        (placer->lasting.links.count + placer->shared.links.count) * UPROBE_CLASSIC_DETACH_MS;
    size_t unseen = 0;

    placer->globals.site_control->stopped = true;
    ARRAY_FOREACH (process, &placer->processes)
        unseen += (*process)->file.plan.unseen.count;
    if (!placer->lasting.multi && detach_ms >= 1000 && !placer_target_is_gone(placer))
        log_notice("this kernel needs about %zu s more to remove the probes", detach_ms / 1000);
    return loss_send(sink, LOSS_CALL_SITES, unseen)
               ?: loader_send_losses(placer->object, placer->globals.losses, sink);
}

void placer_free(struct placer *placer)
{
    if (!placer)
        return;
    uprobe_detach(&placer->shared);
    uprobe_detach(&placer->lasting);
    ARRAY_FOREACH (process, &placer->processes) {
        site_plan_free(&(*process)->file.plan);
        ARRAY_FREE(&(*process)->file.request.places);
        program_free(&(*process)->program);
        free(*process);
    }
    ARRAY_FREE(&placer->processes);
    free(placer);
}
