/* Opens perf events, and knows which ones can drive the sampler. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PERF_EVENT_ANY_CPU (-1)

struct sampling_event {
    const char *name;
    uint32_t type;
    uint64_t config;
};

/* Returns a descriptor that closes on exec. A `tid` of 0 is this thread. */
int perf_event_open(struct perf_event_attr attributes, pid_t tid, int cpu);

/* The same for whatever runs on a CPU, or only in the cgroup with this descriptor unless it is -1.
 */
int perf_event_open_on_cpu(struct perf_event_attr attributes, int cgroup, int cpu);

/* NULL for a name that is neither "cycles" nor "cpu-clock". */
const struct sampling_event *perf_event_find(const char *name);

struct perf_event_attr perf_event_sampling(const struct sampling_event *event, uint64_t frequency);

/* Whether this machine lets us sample on the event: 0, or the reason why not. */
int perf_event_try(const struct sampling_event *event);

/* The best event that this machine offers: cycles, else cpu-clock. Fails if it offers neither. */
int perf_event_best(const struct sampling_event **event);

/* The kernel's limit on samples per second, or UINT64_MAX if it cannot be read. */
uint64_t perf_event_max_frequency(void);
