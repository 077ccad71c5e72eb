/* What sonde's own processes take from the machine. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct own_usage {
    uint64_t cpu_ns; /* with that of the children that have ended */
    uint64_t resident_bytes;
    uint64_t map_bytes; /* of BPF maps, as the kernel reports them */
    uint64_t descriptors;
};

struct own_usage own_usage_read(void);

/* The CPU time and resident memory of a child that is still running; zeroes if it is not. */
struct own_usage own_usage_of_child(pid_t pid);
