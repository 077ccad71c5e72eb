/* Which samples a sampler keeps. */
#pragma once

#include "sonde/types.h"

#define SAMPLE_CPU_WORDS 16

struct sample_filter {
    __u32 pid_namespace; /* the inode number of sonde's own */
    __u32 own_pid;
    __u64 cpus[SAMPLE_CPU_WORDS]; /* a bit for each */
    __u64 has_cpus;               /* without it, every CPU counts */
};
