#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/macros.h"
#include "base/strbuf.h"

/* Replaces the buffer's contents with a whole file of procfs or sysfs, and terminates them. */
int procfs_read(struct strbuf *contents, const char *path_format, ...) PRINTF_LIKE(2);

/* Whether every thread of the process has exited. */
bool procfs_is_zombie(pid_t pid);

/* Whether this process has the capability (a CAP_ constant) in its own user namespace. */
bool procfs_has_capability(int capability);
