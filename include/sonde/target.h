/* How a probe is told which threads to trace, and how it reports on them. */
#pragma once

#include "sonde/types.h"

enum follow {
    FOLLOW_NONE,     /* only the threads that were named */
    FOLLOW_THREADS,  /* all threads of their processes */
    FOLLOW_CHILDREN, /* and every process that those start */
};

struct target_settings {
    __u32 pid_namespace; /* the inode number of sonde's own */
    __u32 follow;
};

struct target_counters {
    __s64 live_threads;
    __u64 enrolled_threads;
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
