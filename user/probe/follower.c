#include "probe/follower.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "record/loss.h"

#define CGROUP_CHECK_NS (100 * NS_PER_MS)
#define CPU_CHECK_NS (500 * NS_PER_MS)
#define SWEEP_NS (500 * NS_PER_MS)

static uint64_t inode_of(const char *path)
{
    struct stat status;

    return stat(path, &status) < 0 ? 0 : status.st_ino;
}

/*
 * 0 while the CPU is offline. This directory is made anew each time that it comes online, so the
 * number also betrays an absence too short to be seen.
 */
static uint64_t cpu_life(int cpu)
{
    AUTO_FREE char *path = alloc_printf("/sys/devices/system/cpu/cpu%d/topology", cpu);

    return inode_of(path);
}

static bool is_due(uint64_t *due, uint64_t period)
{
    uint64_t now = clock_now_ns();

    if (now < *due)
        return false;
    *due = now + period;
    return true;
}

static void note_outcome(struct follower *follower, int error, const char *what)
{
    if (error && !follower->has_failed)
        log_with_error(error, "warning: cannot follow the target to %s: %m; %s", what,
                       error == -EMFILE ? "raise `ulimit -Hn`" : "see `sonde doctor`");
    follower->has_failed = error != 0;
}

static int rebind(struct cpu_binder *binder, int cgroup, int cpu)
{
    binder->unbind(binder, cpu);
    return binder->bind(binder, cgroup, cpu);
}

static int rebind_cpu(struct follower *follower, int cpu)
{
    const char *directory = follower->target.cgroup.directory;
    AUTO_CLOSE int cgroup = directory ? open(directory, O_RDONLY | O_CLOEXEC) : -1;

    if (directory && cgroup < 0)
        return -errno;
    if (follower->target.kind == TARGET_COMM)
        return rebind(&follower->names.by_cpu, cgroup, cpu);

    int error = rebind(&follower->mappings->by_cpu, cgroup, cpu);
    return error || !follower->events ? error : rebind(&follower->events->by_cpu, cgroup, cpu);
}

/* Returns how many have their events again. */
static unsigned follow_cpus(struct follower *follower)
{
    unsigned renewed = 0;

    for (int cpu = 0; cpu < (int)follower->cpu_lives.count; cpu++) {
        uint64_t life = cpu_life(cpu), *bound = &follower->cpu_lives.items[cpu];

        if (life == *bound)
            continue;

        int error = life ? rebind_cpu(follower, cpu) : 0;
        /* The CPU is only half way up, or the cgroup is away. */
        if (error == -ENODEV || error == -ENOENT)
            continue;
        note_outcome(follower, error, "a CPU that came online");
        if (error)
            continue;
        if (follower->events)
            log_notice(life ? "CPU %d has come online, and is sampled" : "CPU %d has gone offline",
                       cpu);
        *bound = life;
        renewed += life != 0;
    }
    return renewed;
}

/* Returns whether the events are on a new one. */
static bool follow_cgroup(struct follower *follower)
{
    struct cgroup *cgroup = &follower->target.cgroup;
    uint64_t id = inode_of(cgroup->directory);
    int error = 0;

    if (id == cgroup->id)
        return false;
    for (int cpu = 0; id && !error && cpu < (int)follower->cpu_lives.count; cpu++) {
        error = rebind_cpu(follower, cpu);
        error = error == -ENODEV ? 0 : error;
    }
    if (error != -ENOENT)
        note_outcome(follower, error, "its new cgroup");
    if (error)
        return false;
    if (follower->events)
        log_notice(id ? "%s has been made anew, and is sampled" : "%s is gone; waiting for it",
                   cgroup->directory);
    cgroup->id = id;
    return id != 0;
}

/* Returns how many had no events. Some of those may have exited by now. */
static unsigned join_matches(struct follower *follower)
{
    const struct target *target = &follower->target;
    unsigned late = 0;

    ARRAY_FOREACH (pid, &follower->matches) {
        if (*pid == getpid() || mapping_watch_covers(follower->mappings, *pid))
            continue;

        int error = mapping_watch_add_process(follower->mappings, target, *pid);
        if (!error && follower->events)
            error = thread_events_bind_process(target, *pid, &follower->events->by_thread);
        if (error != -ENOENT && error != -ESRCH)
            note_outcome(follower, error, "a new process");
        late++;
    }
    follower->matches.count = 0;
    return late;
}

static void close_ended_events(struct follower *follower)
{
    CLEANUP(pid_list_free) pid_list ended = {};

    sideband_close_ended(follower->mappings->sideband, &ended);
    ARRAY_FOREACH (tid, &ended)
        if (follower->events)
            sample_events_close_thread(follower->events, *tid);
}

int follower_open(struct follower *follower, const struct target *target,
                  struct mapping_watch *mappings, struct sample_events *events)
{
    int cpus = libbpf_num_possible_cpus();

    if (!target_is_open_ended(target))
        return 0;
    *follower = (struct follower){*target, mappings, events};
    for (int cpu = 0; cpu < cpus; cpu++)
        ARRAY_PUSH(&follower->cpu_lives, cpu_life(cpu));
    if (target->kind != TARGET_COMM)
        return 0;

    int error = name_watch_open(&follower->names, &follower->target, cpus);
    if (error)
        return error;
    target_list_matches(target, &follower->matches);
    if (!join_matches(follower) && events)
        log_notice("no process matches '%s' yet; waiting for one", target->description);
    return 0;
}

void follower_close(struct follower *follower)
{
    name_watch_close(&follower->names);
    ARRAY_FREE(&follower->cpu_lives);
    ARRAY_FREE(&follower->matches);
}

void follower_look(struct follower *follower)
{
    if (!name_watch_read(&follower->names, &follower->matches))
        target_list_matches(&follower->target, &follower->matches);
}

int follower_catch_up(struct follower *follower, struct record_sink *sink)
{
    enum target_kind kind = follower->target.kind;
    unsigned late = 0;

    if (!follower->mappings)
        return 0;
    if (kind == TARGET_COMM && is_due(&follower->next_sweep, SWEEP_NS))
        close_ended_events(follower);
    if (kind == TARGET_CGROUP && is_due(&follower->next_cgroup_check, CGROUP_CHECK_NS))
        late += follow_cgroup(follower);
    if (is_due(&follower->next_cpu_check, CPU_CHECK_NS))
        late += follow_cpus(follower);

    if (kind != TARGET_COMM && late)
        mapping_watch_start_over(follower->mappings);
    if (kind == TARGET_COMM) {
        bool may_have_missed_names = late > 0;

        late = join_matches(follower);
        if (may_have_missed_names)
            target_list_matches(&follower->target, &follower->matches);
    }
    if (!late)
        return 0;
    return mapping_watch_drain(follower->mappings, sink)
               ?: loss_send(sink, LOSS_LATE_SAMPLING, late);
}
