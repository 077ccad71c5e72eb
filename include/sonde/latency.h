/* Histogram buckets for durations: eight to each doubling, so each spans at most an eighth. */
#pragma once

#include "sonde/record.h"

#define LATENCY_BUCKETS 512

static inline __u32 latency_bucket(__u64 ns)
{
    __u64 halvings = 0;

    /* Without branches, which the verifier would follow in every combination. */
    for (__u64 step = 32; step; step /= 2) {
        __u64 shift = (-(ns >> 3 >> step) >> 63) * step;

        ns >>= shift;
        halvings += shift;
    }
    return 8 * halvings + ns;
}

/* What `strace -c` can split its sums by, beyond the syscall. */
struct count_detail {
    __u64 interval_ns;
    __u32 by_process;
    __u32 by_latency;
};

struct detail_key {
    __u32 pid;
    __u32 cpu; /* so that no two CPUs add to one entry */
    __u16 slot;
    __u16 bucket;
};

struct detail_value {
    struct call_totals totals;
    char comm[16];
    __u64 named_at; /* a process goes by its main thread's latest name */
};

#define DETAIL_ENTRIES 32768

static inline _Bool count_is_detailed(const volatile struct count_detail *detail)
{
    return detail->interval_ns || detail->by_process || detail->by_latency;
}
