/* What a hardware watchpoint is told, and the record of each write that it sees. */
#pragma once

#include "sonde/breakpoint.h"
#include "sonde/value_location.h"

#define WATCHPOINTS_MAX 4 /* x86-64's debug registers */
#define WATCHED_VALUES_MAX 16384

/* Kept by the address that is watched. */
struct watch_plan {
    struct value_location location; /* only its size and sign count */
    struct breakpoint_test test;
    __u64 number;
};

struct watched_value {
    __u64 address;
    __u64 pid;
};

enum write_flag {
    WRITE_HAS_OLD = 1,
    WRITE_HAS_NEW = 2,
    WRITE_BY_KERNEL = 4, /* in a syscall */
};

/* The writer's stack follows, with this record's time as its weight. */
struct write_record {
    struct record_header header;
    __u64 number; /* of the watchpoint */
    __u64 old_value;
    __u64 new_value;
};
