/* The records of a trace of calls. Each is followed by a stream of captures, as a syscall's is. */
#pragma once

#include "sonde/call_capture.h"

/* A call inside this many others is shown, but not its return. */
#define TRACED_DEPTH_MAX 32

enum call_flags {
    CALL_RETURN_UNSEEN = 1 << 0, /* of a call: none will follow; of a return: it was only left */
    CALL_CAPTURES_DROPPED = 1 << 1,
};

struct call_record {
    struct record_header header;
    __u32 function;
    __u32 depth;
    __u64 return_address; /* or 0 */
    __u64 stack_id;       /* the weight of its stack, which the same thread sent earlier */
    __u64 arguments[CALL_REGISTERS];
};

/* Its time less its duration is the time of its call. */
struct return_record {
    struct record_header header;
    __u32 function;
    __u32 depth;
    __u64 return_address;
    __u64 duration_ns;
    __u64 result;
};

struct call_trace_settings {
    __u64 min_duration_ns;
    __u8 reports_threads; /* with -S, the syscall probe does */
    __u8 wants_return_address;
    __u8 reserved[6];
};
