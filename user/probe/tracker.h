/* The user side of bpf/lib/target.h: tells a probe's object which threads to trace. */
#pragma once

#include <stdbool.h>

#include "os/target.h"

struct bpf_object;

/* A command beside another target only keeps time, and -t names threads rather than processes. */
struct target tracker_part_of(const struct target *target);

/* Before the load. Logs. */
int tracker_configure(struct bpf_object *object, struct target_settings *settings,
                      const struct target *target);

/* After the attach, so that no new thread slips between the two. Logs. */
int tracker_enrol(struct bpf_object *object, struct target_counters *counters,
                  const struct target *target);

/*
 * At each poll: catches up with the other threads of a process that has joined or left, and with a
 * cgroup that has been made anew. Logs.
 */
int tracker_poll(struct bpf_object *object, struct target_counters *counters);

/* Never true of an open-ended target. */
static inline bool tracker_is_empty(const struct target_counters *counters)
{
    return __atomic_load_n(&counters->live_threads, __ATOMIC_ACQUIRE) <= 0;
}
