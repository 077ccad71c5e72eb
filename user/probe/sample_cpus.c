#include "probe/sample_cpus.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "procs/snapshot.h"
#include "record/build.h"
#include "sonde/profile_record.h"

static int add_cpu(struct sample_threads *threads, int cgroup, int cpu)
{
    struct perf_event_attr attributes = threads->attributes;
    int error = sideband_watch_cpu(threads->sideband, cgroup, cpu);

    if (error)
        return error == -ENODEV ? 0 : error; /* it is offline */
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;

    int event = perf_event_open_on_cpu(attributes, cgroup, cpu);
    if (event < 0)
        return event;
    /* Without a cgroup, its time passes while the CPU idles too. */
    ARRAY_PUSH(&threads->threads, {event, .overstates_time = cgroup < 0});
    if (ioctl(event, PERF_EVENT_IOC_SET_BPF, threads->program) < 0 ||
        ioctl(event, PERF_EVENT_IOC_ENABLE, 0) < 0)
        return -errno;
    return 0;
}

/* A process that exits meanwhile adds nothing, which is no fault. */
static void add_process(pid_t pid, struct strbuf *records)
{
    thread_list listed = {};

    snapshot_threads(pid, &listed);
    ARRAY_FOREACH (tid, &listed) {
        struct fork_record thread = {{.kind = RECORD_FORK, .pid = pid, .tid = *tid}, pid};

        record_append(records, &thread, sizeof(thread), NULL, 0);
    }
    ARRAY_FREE(&listed);
    snapshot_mappings(pid, 0, records);
}

static void add_unknown_processes(struct sample_cpus *cpus, struct strbuf *records)
{
    CLEANUP(pid_list_free) pid_list pids = {};

    if (cpus->cgroup)
        cgroup_list_processes(cpus->cgroup, &pids);
    else
        procfs_list_numbers("/proc", &pids);
    ARRAY_FOREACH (pid, &pids)
        if (*pid != getpid() && !idmap_put(&cpus->known_pids, *pid, cpus))
            add_process(*pid, records);
}

int sample_cpus_attach(struct sample_cpus *cpus, struct sample_threads *threads,
                       const struct target *target, int count, struct strbuf *records)
{
    const char *directory = cpus->cgroup = target->cgroup.directory;
    AUTO_CLOSE int cgroup = directory ? open(directory, O_RDONLY | O_CLOEXEC) : -1;
    int error = directory && cgroup < 0 ? -errno : 0;

    if (!procfs_is_ours())
        return log_error(ENOENT, "cannot list the target's processes: /proc belongs to another PID "
                                 "namespace; mount one for this namespace");
    for (int cpu = 0; !error && cpu < count; cpu++)
        error = add_cpu(threads, cgroup, cpu);
    if (error && directory)
        return log_error(
            error,
            "cannot sample %s: %m; this takes root, and cgroup v2 with some controller "
            "enabled and perf_event not mounted as v1; or give the processes with -p",
            directory);
    if (error)
        return log_error(error, "cannot sample every CPU: %m; run as root, or see `sonde doctor`");
    add_unknown_processes(cpus, records);
    return 0;
}

static int watch(struct record_sink *sink, const struct record_header *record)
{
    struct sample_cpus *cpus = CONTAINER_OF(sink, struct sample_cpus, watcher);
    const struct fork_record *fork = (const void *)record;

    if (record->kind == RECORD_EXEC ||
        (record->kind == RECORD_FORK && idmap_get(&cpus->known_pids, fork->parent_pid)))
        idmap_put(&cpus->known_pids, record->pid, cpus);
    else if (record->kind == RECORD_EXIT && record->pid == record->tid)
        idmap_remove(&cpus->known_pids, record->pid);
    return cpus->next->accept(cpus->next, record);
}

int sample_cpus_drain(struct sample_cpus *cpus, struct sideband *sideband, struct record_sink *sink)
{
    cpus->watcher.accept = watch;
    cpus->next = sink;
    return sideband_drain(sideband, cpus->cgroup ? &cpus->watcher : sink);
}

int sample_cpus_send_newcomers(struct sample_cpus *cpus, struct record_sink *sink)
{
    CLEANUP(strbuf_free) struct strbuf records = {};

    if (cpus->cgroup)
        add_unknown_processes(cpus, &records);
    return record_send_all(records.data, records.length, sink);
}

void sample_cpus_free(struct sample_cpus *cpus)
{
    idmap_clear(&cpus->known_pids, NULL);
}
