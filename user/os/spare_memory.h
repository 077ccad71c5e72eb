/* How much memory this process can take before the kernel must kill something. */
#pragma once

#include <stdint.h>

/* The least that a version 2 cgroup, or one above it up to `root`, has left below its limit. */
uint64_t spare_memory_in_cgroup(const char *root, const char *path);

/*
 * Makes allocation fail once this process has grown by three quarters of what the machine and its
 * cgroups have spare. A lower limit stays. Returns the growth that is allowed, in bytes.
 */
uint64_t spare_memory_confine(void);
