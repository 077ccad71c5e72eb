/* The kernel's two ways to make uprobes. Each returns a descriptor or a negative errno. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "sonde/types.h"

/* BPF_TRACE_UPROBE_MULTI, which the oldest headers that we build with lack. */
#define UPROBE_MULTI_ATTACH_TYPE 48

/* A classic uprobe, as a perf event. -ENOENT also means that the kernel has none. */
int uprobe_open_event(const char *path, __u64 offset, __u32 semaphore, pid_t pid);

/* `semaphores` may be NULL. */
int uprobe_open_multi_link(int program, const char *path, const __u64 *offsets,
                           const __u64 *semaphores, const __u64 *cookies, size_t count, pid_t pid);
