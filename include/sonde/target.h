/* How a probe is told which threads to trace, and how it reports on them. */
#pragma once

#include "sonde/comm_pattern.h"
#include "sonde/types.h"

enum follow {
    FOLLOW_NONE,     /* only the threads that were named */
    FOLLOW_THREADS,  /* all threads of their processes */
    FOLLOW_CHILDREN, /* and every process that those start */
};

enum target_kind {
    TARGET_NAMED, /* a command, pids, or both */
    TARGET_TREE,  /* those, and the pids' descendants */
    TARGET_COMM,
    TARGET_CGROUP,
    TARGET_ALL,
};

/* What a probe is told about an id, and what it answers. */
enum id_mark {
    ID_NAMED = 1,
    ID_LEFT_OUT = 2,
    ID_SONDE = 4, /* its descendants are left out */
    ID_FOUND = 8,
};

struct target_settings {
    __u32 pid_namespace; /* the inode number of sonde's own */
    __u32 follow;
    __u32 kind;
    struct comm_pattern comm;
};

struct target_counters {
    __s64 live_threads;
    __u64 enrolled_threads;
    __u32 ids_are_marked; /* until then, the hooks cannot tell whom to leave out */
    __u32 scan_wanted;    /* a process with several threads has joined or left */
    __u64 cgroup_id;      /* it changes when the cgroup is made anew, as for a unit that restarts */

    /* Only user space reads these. */
    const char *cgroup_directory;
    __u64 next_cgroup_check;
};

enum thread_state {
    THREAD_UNSEEN,
    THREAD_HELD, /* sonde's own child, until it calls execve */
    THREAD_TRACED,
    THREAD_GONE,
};

/* The first member of every probe's task storage. */
struct target_thread {
    __u32 state;
    __u32 pid;
    __u32 tid;
    __u32 reserved;
};
