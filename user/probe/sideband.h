/* The mappings, forks, execs and exits of the sampled threads, from perf's side-band records. */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"
#include "os/perf_event.h"
#include "os/procfs.h"
#include "record/sink.h"

struct sideband;

/* Makes a buffer for each CPU. An event wakes `epoll`, at once or within a few milliseconds. */
int sideband_open(int cpus, bool follow_children, int epoll, struct sideband **sideband);
void sideband_free(struct sideband *sideband);
DEFINE_CLEANUP(struct sideband *, sideband_free)

/* Adds a thread. `scope` says when its events begin, and which of its offspring inherit them. */
int sideband_watch(struct sideband *sideband, pid_t tid, struct perf_event_attr scope);

/* Adds whatever runs on the CPU, or only in the cgroup with this descriptor unless it is -1. */
int sideband_watch_cpu(struct sideband *sideband, int cgroup, int cpu);
void sideband_unwatch_cpu(struct sideband *sideband, int cpu);

/* Lets go of the threads that have ended with all their offspring, and appends their ids. */
void sideband_close_ended(struct sideband *sideband, pid_list *tids);

/* Hands over everything that happened before the call, in order of time. Logs. */
int sideband_drain(struct sideband *sideband, struct record_sink *sink);

typedef void (*record_viewer)(const struct record_header *record, void *context);

/* Shows the records that have come since, in no order. The next drain still hands them over. */
void sideband_preview(struct sideband *sideband, record_viewer view, void *context);

/* Hands over the losses that no record has told of yet, because none has fitted since. */
int sideband_send_last_losses(struct sideband *sideband, struct record_sink *sink);
