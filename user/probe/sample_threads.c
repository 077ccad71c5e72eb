#include "probe/sample_threads.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/log.h"
#include "procs/snapshot.h"
#include "record/build.h"
#include "sonde/profile_record.h"

/* A thread that starts before its parent has an event inherits none, so the listing is repeated. */
#define MAX_PASSES 16

/* Each thread takes a descriptor for each CPU. A launched command has its own limit by now. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int add_thread(struct sample_threads *threads, pid_t tid, struct perf_event_attr scope,
                      bool may_have_inherited)
{
    struct perf_event_attr attributes = threads->attributes;
    int error = sideband_watch(threads->sideband, tid, scope);

    if (error)
        return error;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    attributes.inherit = scope.inherit;
    attributes.inherit_thread = scope.inherit_thread;
    attributes.enable_on_exec = scope.enable_on_exec;

    int event = perf_event_open(attributes, tid, PERF_EVENT_ANY_CPU);
    if (event < 0)
        return event;
    ARRAY_PUSH(&threads->threads, {event, may_have_inherited});
    if (ioctl(event, PERF_EVENT_IOC_SET_BPF, threads->program) < 0 ||
        (!scope.enable_on_exec && ioctl(event, PERF_EVENT_IOC_ENABLE, 0) < 0))
        return -errno;
    return 0;
}

static int add_listed_threads(struct sample_threads *threads, pid_t pid, const thread_list *listed,
                              struct perf_event_attr scope, bool may_have_inherited,
                              struct strbuf *records)
{
    ARRAY_FOREACH (tid, listed) {
        struct fork_record thread = {{.kind = RECORD_FORK, .pid = pid, .tid = *tid}, pid};

        if (idmap_put(&threads->seen_tids, *tid, threads))
            continue;

        int error = add_thread(threads, *tid, scope, may_have_inherited);
        if (!error)
            record_append(records, &thread, sizeof(thread), NULL, 0);
        else if (error != -ESRCH)
            return error;
    }
    return 0;
}

static int add_process(struct sample_threads *threads, pid_t pid, struct perf_event_attr scope,
                       struct strbuf *records)
{
    thread_list listed = {};
    int error = 0;

    for (int pass = 0; !error && pass < MAX_PASSES; pass++) {
        size_t seen = idmap_count(&threads->seen_tids);

        error = snapshot_threads(pid, &listed)
                    ?: add_listed_threads(threads, pid, &listed, scope, pass > 0, records);
        if (idmap_count(&threads->seen_tids) == seen)
            break;
    }
    ARRAY_FREE(&listed);
    /* Last, so that each mapping is in here or in an event. These have held since time 0. */
    return error ?: snapshot_mappings(pid, 0, records);
}

static int explain(int error, pid_t pid)
{
    if (error == -EMFILE)
        return log_error(error,
                         "cannot sample %d: %m, with one for each thread on each CPU; raise "
                         "`ulimit -Hn`",
                         pid);
    if (error == -ENOENT || error == -ESRCH)
        return log_error(error, "cannot sample %d: it has exited; give the pid of a live process",
                         pid);
    return log_error(error, "cannot sample %d: %m; run as root, or see `sonde doctor`", pid);
}

int sample_threads_attach(struct sample_threads *threads, const struct target *target,
                          struct strbuf *records)
{
    struct perf_event_attr scope = {
        .inherit = true,
        .inherit_thread = target->follow != FOLLOW_CHILDREN,
    };

    raise_descriptor_limit();
    if (!target->pids.count) {
        scope.disabled = scope.enable_on_exec = true;

        int error = add_thread(threads, target->child, scope, false);
        return error ? explain(error, target->child) : 0;
    }

    if (!procfs_is_ours())
        return log_error(ENOENT, "cannot list the target's threads: /proc belongs to another PID "
                                 "namespace; mount one for this namespace");
    ARRAY_FOREACH (pid, &target->pids) {
        int error = add_process(threads, *pid, scope, records);

        if (error)
            return explain(error, *pid);
    }
    return 0;
}

uint64_t sample_threads_stop(struct sample_threads *threads)
{
    uint64_t cpu_ns = 0;

    ARRAY_FOREACH (thread, &threads->threads) {
        /* The time of an event that is bound to a thread passes only while that runs. */
        struct {
            uint64_t value, enabled_ns;
        } counts;

        ioctl(thread->event, PERF_EVENT_IOC_DISABLE, 0);
        if (!thread->overstates_time &&
            read(thread->event, &counts, sizeof(counts)) == sizeof(counts))
            cpu_ns += counts.enabled_ns;
    }
    return cpu_ns;
}

void sample_threads_free(struct sample_threads *threads)
{
    ARRAY_FOREACH (thread, &threads->threads)
        close(thread->event);
    ARRAY_FREE(&threads->threads);
    idmap_clear(&threads->seen_tids, NULL);
}
