/* What to observe, as the user named it: a command to launch, or processes already running. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "sonde/target.h"

struct target {
    char **command; /* NULL, or an argument vector */
    ARRAY(pid_t) pids;
    enum follow follow;

    /* Set by the run before the probes attach. The child exists, but has not yet called execve. */
    char *program; /* the command's file, found in PATH */
    pid_t child;
    int child_pidfd;
};

void target_free(struct target *target);

/* Finds the command's file, and checks that each pid is alive and is not sonde. Logs. */
int target_resolve(struct target *target);
