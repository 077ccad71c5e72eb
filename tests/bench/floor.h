/*
 * The floor: the least that a BPF tracer can do for each syscall. Two tracepoints, task storage,
 * two clock reads, and one counter or one fixed record. sonde is measured against it, so it never
 * grows.
 */
#pragma once

#include "sonde/types.h"

#define FLOOR_RING_BYTES (16 << 20)

struct floor_record {
    __u64 duration_ns;
    __s64 result;
    __u32 number;
    __u32 tid;
};
