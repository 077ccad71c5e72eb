/* Binds perf events to every CPU, to sample a cgroup or the whole machine. */
#pragma once

#include "probe/sample_threads.h"

/* All zeroes is one that is not in use. */
struct sample_cpus {
    const char *cgroup;         /* its directory, or NULL */
    struct idmap known_pids;    /* the cgroup's processes whose mappings have been told */
    struct record_sink watcher; /* stands before `next` */
    struct record_sink *next;
};

/* The events join those of `threads`. Appends records of the processes that exist already. Logs. */
int sample_cpus_attach(struct sample_cpus *cpus, struct sample_threads *threads,
                       const struct target *target, int count, struct strbuf *records);

/* sideband_drain(), noting which processes it accounts for. */
int sample_cpus_drain(struct sample_cpus *cpus, struct sideband *sideband,
                      struct record_sink *sink);

/* Sends the mappings of the processes that were moved into the cgroup, of which no event tells. */
int sample_cpus_send_newcomers(struct sample_cpus *cpus, struct record_sink *sink);

void sample_cpus_free(struct sample_cpus *cpus);
