/* Finds cgroups in the v2 hierarchy, wherever that is mounted. */
#pragma once

#include <stdbool.h>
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

/* Returns NULL if the hierarchy is not mounted. The caller frees it. */
char *cgroup_mount_point(void);
/* Whether one level of a path is the unit's. */
bool cgroup_is_unit(const char *directory, const char *unit);

/* Appends the processes of the cgroup and its descendants that have a pid in our namespace. */
void cgroup_list_processes(const char *directory, pid_list *pids);
