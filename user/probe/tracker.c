#include "probe/tracker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "probe/iterator.h"

/* Threads that start during a pass can be missed by it, so passes repeat until one finds none. */
#define MAX_PASSES 16

DEFINE_CLEANUP(struct bpf_link *, bpf_link__destroy)

int tracker_configure(struct bpf_object *object, struct target_settings *settings,
                      const struct target *target)
{
    struct bpf_program *enrol = bpf_object__find_program_by_name(object, "target_enrol");
    struct bpf_program *fork = bpf_object__find_program_by_name(object, "target_fork");
    struct bpf_map *named = bpf_object__find_map_by_name(object, "named_ids");
    struct stat namespace;

    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return log_error(errno, "cannot find sonde's PID namespace: %m; mount /proc");
    settings->pid_namespace = namespace.st_ino;
    settings->follow = target->follow;

    bpf_program__set_autoload(fork, target->follow != FOLLOW_NONE);
    bpf_program__set_autoload(enrol, target->pids.count > 0);
    bpf_program__set_autoattach(enrol, false);
    bpf_map__set_max_entries(named, target->pids.count + 1);
    return 0;
}

static int enrol_child(struct bpf_object *object, struct target_counters *counters,
                       const struct target *target)
{
    struct bpf_map *threads = bpf_object__find_map_by_name(object, "threads");
    AUTO_FREE struct target_thread *thread = alloc_zeroed(1, bpf_map__value_size(threads));

    *thread = (struct target_thread){THREAD_HELD, target->child, target->child};
    __atomic_add_fetch(&counters->live_threads, 1, __ATOMIC_RELAXED);

    int error = bpf_map_update_elem(bpf_map__fd(threads), &target->child_pidfd, thread, BPF_ANY);
    if (error)
        return log_error(error, "cannot trace %s: %m; run `sonde doctor`", target->program);
    return 0;
}

static int enrol_pids(struct bpf_object *object, struct target_counters *counters,
                      const struct target *target)
{
    int named = bpf_object__find_map_fd_by_name(object, "named_ids");
    CLEANUP(strbuf_free) struct strbuf nothing = {};
    CLEANUP(bpf_link__destroy_p)
    struct bpf_link *link =
        bpf_program__attach(bpf_object__find_program_by_name(object, "target_enrol"));
    int error = link ? 0 : -errno;

    ARRAY_FOREACH (pid, &target->pids)
        error = error ?: bpf_map_update_elem(named, pid, &(__u32){0}, BPF_ANY);

    for (int pass = 0; !error && pass < MAX_PASSES; pass++) {
        __u64 before = counters->enrolled_threads;

        error = iterator_run(link, &nothing);
        if (counters->enrolled_threads == before)
            break;
    }
    if (error)
        return log_error(error, "cannot list the target's threads: %m; run `sonde doctor`");

    ARRAY_FOREACH (pid, &target->pids) {
        __u32 found = 0;

        if (bpf_map_lookup_elem(named, pid, &found) < 0 || !found)
            return log_error(ESRCH,
                             "cannot attach to %d: it has exited or is a kernel thread; give the "
                             "pid of a live program (with -f if only its main thread has exited)",
                             *pid);
    }
    return 0;
}

int tracker_enrol(struct bpf_object *object, struct target_counters *counters,
                  const struct target *target)
{
    int error = target->pids.count ? enrol_pids(object, counters, target) : 0;

    return error ?: target->child ? enrol_child(object, counters, target) : 0;
}
