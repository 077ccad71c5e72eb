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
    bool takes_owners;
    bool settles_when_cut; /* a wait still going on is counted only then, not in every slice */
    /*
     * Unless it is NULL, a sampler with the same target and `unwind`, which is attached before this
     * probe and destroyed after it. The two then have one ring, one watch on the mappings and one
     * pool of tables, so either may hand over the other's records.
     */
    struct probe *sampler;
};

/* Beside another target, a command only says for how long that is observed. */
struct probe *off_cpu_probe_new(const struct off_cpu_settings *settings,
                                const struct target *target);
