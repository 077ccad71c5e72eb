/*
 * A stack names its cgroup by id. The probe that takes it also reads that cgroup's path from the
 * kernel's own structures, so the path is known however soon the cgroup is removed.
 */
#pragma once

#include "sonde/record.h"

#define CGROUP_MAX_DEPTH 32
#define CGROUP_NAME_SIZE 256
#define CGROUP_PATH_SIZE 1024
/* A probe sends a cgroup that it still meets again within this time, so a reader may forget it. */
#define CGROUP_RESEND_NS (1ULL << 33)

struct cgroup_record {
    struct record_header header;
    __u64 id;
    __u32 length; /* of the names; CGROUP_PATH_SIZE or more if they are not all there */
    __u32 reserved;
    /* From its own name up to that of the root's child, each with a terminator. */
    char names[CGROUP_PATH_SIZE + CGROUP_NAME_SIZE];
};
