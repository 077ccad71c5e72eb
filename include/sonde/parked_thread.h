/* What a task iterator can tell of a thread that is not on a CPU. */
#pragma once

#include "sonde/profile_record.h"
#include "sonde/unwind_table.h"

struct parked_thread {
    __u32 pid, tid;
    __u64 switches; /* if it is found again with as many, it has not run in between */
    __u64 thread_pointer;
    char comm[COMM_SIZE];
    __u32 end; /* enum stack_end, if `state.known` is 0 and so there is no user stack */
    __u32 kernel_depth;
    struct unwind_state state;
    __u64 kernel_addresses[MAX_KERNEL_FRAMES];
};
