/* Counts of system calls by call, process name and cgroup. */
#pragma once

#include "sonde/profile_record.h"

struct syscall_sum_key {
    struct raw_owner owner;
    __u32 slot;
    __u32 cpu; /* so that no two CPUs write to one count */
};

/* A namer turns it into a stack of one label, with STACK_IS_SYSCALL in its flags. */
struct syscall_sum_record {
    struct record_header header;
    struct raw_owner owner;
    __u64 count;
    __u64 slot;
    char name[];
};

#define STACK_IS_SYSCALL 0x1000
