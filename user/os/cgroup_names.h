/* What the path of a cgroup says about the processes in it. */
#pragma once

#define CONTAINER_ID_LENGTH 64

/* Each is "" if the path names none. */
struct cgroup_names {
    char unit[256];                          /* systemd's, such as "nginx.service" */
    char container[CONTAINER_ID_LENGTH + 1]; /* of nested containers, the innermost */
};

/*
 * The unit is that of the machine's own systemd: the first name below the slices. So all that a
 * user's manager runs belongs to user@UID.service.
 */
struct cgroup_names cgroup_names_of(const char *path);
