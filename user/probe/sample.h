/*
 * The CPU sampler. It sends a sampling record, then raw stacks with a slice record after each
 * batch, and last the CPU time. Every mapping and process record comes before the stacks that were
 * sampled after it.
 */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "os/perf_event.h"
#include "probe/probe.h"
#include "probe/thread_events.h"
#include "probe/unwinder.h"

struct sample_settings {
    struct event_spec event;
    uint64_t frequency; /* or 0, for a sample after each period */
    uint64_t period;
    cpu_set_t cpus; /* empty for all */
    bool timeline;
    bool slices_have_losses; /* instead of one count at the end */
    bool takes_owners;
    struct unwind_settings unwind;
};

/* Beside another target, a command only says for how long that is sampled. */
struct probe *sample_probe_new(const struct sample_settings *settings, const struct target *target);

/* Once it is attached, a sampler can share its ring, mappings and unwind tables. */
struct stack_source *sample_probe_source(struct probe *sampler);
const struct bpf_object *sample_probe_object(struct probe *sampler);
