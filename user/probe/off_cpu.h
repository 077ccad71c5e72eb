/*
 * The scheduler's probe: where threads are blocked, and optionally where they run and wait for a
 * CPU. It sends what the sampler does (probe/sample.h) and the records of sonde/thread_time.h, so
 * its sink is a namer followed by a time ledger (sym/time_ledger.h).
 */
#pragma once

#include "probe/probe.h"
#include "probe/unwinder.h"

struct off_cpu_settings {
    bool is_wall;       /* running and runnable time count too */
    uint64_t frequency; /* of the samples that say where a thread runs */
    struct unwind_settings unwind;
    bool timeline;
};

/* Beside another target, a command only says for how long that is observed. */
struct probe *off_cpu_probe_new(const struct off_cpu_settings *settings,
                                const struct target *target);
