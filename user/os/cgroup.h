/* Finds cgroups in the v2 hierarchy, wherever that is mounted. */
#pragma once

#include <stdint.h>

#include "os/procfs.h"

enum cgroup_naming {
    CGROUP_BY_PATH,      /* a directory, or a path as /proc/PID/cgroup gives it */
    CGROUP_BY_UNIT,      /* systemd's; ".service" may be left out */
    CGROUP_BY_CONTAINER, /* the beginning of its id */
};

struct cgroup {
    char *directory;
    uint64_t id;
};

/* The caller frees `directory`. Logs. */
int cgroup_find(enum cgroup_naming naming, const char *name, struct cgroup *found);

/* Appends the processes of the cgroup and its descendants that have a pid in our namespace. */
void cgroup_list_processes(const char *directory, pid_list *pids);
