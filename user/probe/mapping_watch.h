/* Tells of the target's threads and mappings: from procfs at first, and then from perf's events. */
#pragma once

#include "base/idmap.h"
#include "base/strbuf.h"
#include "os/isolate.h"
#include "probe/sideband.h"
#include "probe/thread_events.h"
#include "procs/processes.h"

/* All zeroes is one that is not in use. */
struct mapping_watch {
    struct sideband *sideband;
    struct strbuf preamble;  /* what was there already, for the first drain */
    const char *cgroup;      /* its directory, or NULL */
    struct idmap known_pids; /* the processes whose mappings have been told */
    bool keeps_known_pids;   /* up to date, since others may join */

    struct thread_binder by_thread;
    struct cpu_binder by_cpu;
    struct record_sink watcher; /* stands before `next` */
    struct record_sink *next;
    struct isolate_chore open_early;
    struct processes *processes;
    uint64_t swept_at; /* for processes that are gone */
};

/* Its buffers join `epoll`. Logs. */
int mapping_watch_open(struct mapping_watch *watch, const struct target *target, int cpus,
                       int epoll);
void mapping_watch_close(struct mapping_watch *watch);

/* For a target given by name: whether the process has events, its own or inherited. */
static inline bool mapping_watch_covers(const struct mapping_watch *watch, pid_t pid)
{
    return idmap_get(&watch->known_pids, pid);
}

/* Gives it events. Its present mappings go with the next drain. */
int mapping_watch_add_process(struct mapping_watch *watch, const struct target *target, pid_t pid);

/* After a gap in the events of a CPU: the next drain tells of every process again. */
void mapping_watch_start_over(struct mapping_watch *watch);

/* From now on, new files are also opened while sonde waits for a job on another. */
void mapping_watch_open_files_early(struct mapping_watch *watch, struct processes *processes);

/* Hands over everything that happened before the call, in order of time. Logs. */
int mapping_watch_drain(struct mapping_watch *watch, struct record_sink *sink);

/* Sends the mappings of the processes that were moved into the cgroup, of which no event tells. */
int mapping_watch_send_newcomers(struct mapping_watch *watch, struct record_sink *sink);
