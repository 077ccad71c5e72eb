/* Tells which processes take a name that matches, by exec or by renaming, from perf's events. */
#pragma once

#include "os/perf_event_buffer.h"
#include "probe/thread_events.h"

struct name_buffer {
    int event, cpu;
    struct perf_event_buffer buffer;
};

/* All zeroes is one that is not in use. */
struct name_watch {
    const struct comm_pattern *pattern;
    ARRAY(struct name_buffer) buffers;
    struct cpu_binder by_cpu;
};

/* Logs. */
int name_watch_open(struct name_watch *watch, const struct target *target, int cpus);
void name_watch_close(struct name_watch *watch);

/* Appends the new matches. Returns false if some may have been missed. */
bool name_watch_read(struct name_watch *watch, pid_list *matches);
