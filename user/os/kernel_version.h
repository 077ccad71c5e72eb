/* The one thing that must be judged by version: trying it could hang the machine. */
#pragma once

#include <stdbool.h>

struct kernel_version {
    unsigned major;
    unsigned minor;
    unsigned patch;
};

/* From `uname -r` and `uname -v`. Debian's release says 6.1.0, and only the second is true. */
struct kernel_version kernel_version_parse(const char *release, const char *version);
struct kernel_version kernel_version_running(void);

/* Whether reading user memory from a sampling interrupt can lock this kernel up. */
bool kernel_locks_up_on_user_stacks(struct kernel_version version);
