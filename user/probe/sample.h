/*
 * The CPU sampler. It sends a sampling record, then raw stacks with a slice record after each
 * batch, and last the CPU time. Every mapping and process record comes before the stacks that were
 * sampled after it.
 */
#pragma once

#include <stdint.h>

#include "os/perf_event.h"
#include "probe/probe.h"
#include "probe/thread_events.h"
#include "probe/unwinder.h"

struct sample_settings {
    const struct sampling_event *event; /* NULL for the best that the machine offers */
    uint64_t frequency;
    struct unwind_settings unwind;
};

/* Beside another target, a command only says for how long that is sampled. */
struct probe *sample_probe_new(const struct sample_settings *settings, const struct target *target);
