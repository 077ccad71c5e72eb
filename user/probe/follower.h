/*
 * Keeps a probe's perf events on its target. The kernel does not restart a CPU's events when it
 * comes back online, nor move them to a cgroup that is made anew, and a process that takes a
 * matching name has none yet.
 */
#pragma once

#include "probe/mapping_watch.h"
#include "probe/name_watch.h"
#include "probe/sample_events.h"

/* All zeroes is one that is not in use. */
struct follower {
    struct target target; /* a shallow copy */
    struct mapping_watch *mappings;
    struct sample_events *events; /* or NULL */

    ARRAY(uint64_t) cpu_lives; /* as cpu_life() gave them when the events were bound */
    uint64_t next_cgroup_check, next_cpu_check, next_sweep;
    struct name_watch names;
    pid_list matches; /* that may have no events yet */
    bool has_failed;  /* and has said so */
};

/* Once the events are attached. It binds the processes whose names match now. Logs. */
int follower_open(struct follower *follower, const struct target *target,
                  struct mapping_watch *mappings, struct sample_events *events);
void follower_close(struct follower *follower);

/* Before the mappings are drained, so that it is known which matches have inherited events. */
void follower_look(struct follower *follower);
/* After that. It sends the mappings of what has joined. A failure to bind is only a warning. */
int follower_catch_up(struct follower *follower, struct record_sink *sink);
