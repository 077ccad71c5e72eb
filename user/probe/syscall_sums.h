/*
 * Counts system calls in the kernel. It sends a sampling and a values record, and then cgroup and
 * syscall sum records (sonde/syscall_sum.h) with a slice record after each batch, to a namer.
 */
#pragma once

#include "probe/probe.h"

/* `capacity` is how many sums the kernel can hold between two polls, or 0 for the default. */
struct probe *syscall_sums_probe_new(size_t capacity, const struct target *target);
