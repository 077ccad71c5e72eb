/* What a uprobe at one instruction stands for, and the sums that such probes keep. */
#pragma once

#include "sonde/types.h"

enum site_kind {
    SITE_NO_CALL,
    SITE_CALL,
    SITE_JUMP,   /* a tail call, or the jump in a PLT stub */
    SITE_BRANCH, /* a tail call if `condition` holds */
};

enum site_flag {
    SITE_TIMED = 1,     /* a probe may see the call's end, so remember its start */
    SITE_ENDS_CALL = 2, /* a call returns `return_distance` bytes before here */
    /* Only ends a call, but other paths lead here too and pay for the trap. */
    SITE_SHARED = 4,
    SITE_STEPPED = 8,
    SITE_STARTS_PROGRAM = 16, /* shows that the file that was probed is the one that runs */
};

struct call_site {
    __u32 function;
    /* If not 0, the call counts only when `reg` equals the word at this distance from the site. */
    __s32 slot_distance;
    __u16 return_distance;
    __u8 kind;
    __u8 flags;
    __u8 length; /* of the instruction */
    __u8 condition;
    __u8 reg;
    __u8 reserved;
};

struct function_sums {
    __u64 calls;
    __u64 timed_calls;
    __u64 total_ns;
    __u64 min_ns;
    __u64 max_ns;
};
