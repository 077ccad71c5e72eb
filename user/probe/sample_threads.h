/*
 * Binds perf events to the target's threads, from which new threads and children inherit them. No
 * other process is ever interrupted.
 */
#pragma once

#include "base/array.h"
#include "base/idmap.h"
#include "base/strbuf.h"
#include "os/target.h"
#include "probe/sample_sideband.h"

struct sampled_thread {
    int event;
    bool overstates_time; /* as when its thread may have inherited another event as well */
};

struct sample_threads {
    struct perf_event_attr attributes;
    int program;
    struct sideband *sideband;

    ARRAY(struct sampled_thread) threads;
    struct idmap seen_tids;
};

/*
 * Samples the target's pids or, if it has none, its command from the execve on. Appends records of
 * the threads and mappings that exist already. Logs.
 */
int sample_threads_attach(struct sample_threads *threads, const struct target *target,
                          struct strbuf *records);

/* Ends the sampling, and returns the CPU time in nanoseconds that it covered. */
uint64_t sample_threads_stop(struct sample_threads *threads);

void sample_threads_free(struct sample_threads *threads);
