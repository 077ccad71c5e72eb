/* What `sonde probe` does at each of its places, and the records that result. */
#pragma once

#include "sonde/call_capture.h"
#include "sonde/latency.h"
#include "sonde/value_location.h"

enum comparison_outcome {
    IS_LESS = 1,
    IS_EQUAL = 2,
    IS_GREATER = 4,
    ANY_OUTCOME = IS_LESS | IS_EQUAL | IS_GREATER,
};

struct breakpoint_test {
    __u64 constant;
    __u32 is_signed;
    __u32 outcomes; /* those that pass */
};

/* A signed value has been extended to 64 bits. */
static inline _Bool breakpoint_test_passes(const struct breakpoint_test *test, __u64 value)
{
    __u64 bias = (__u64)test->is_signed << 63;

    if (value == test->constant)
        return test->outcomes & IS_EQUAL;
    return test->outcomes & (value + bias < test->constant + bias ? IS_LESS : IS_GREATER);
}

#define MAX_BREAKPOINTS 65536
#define BREAKPOINT_VALUES 20

enum breakpoint_action {
    BREAKPOINT_REPORTS = 1,
    BREAKPOINT_TIMES_CALL = 2,
    BREAKPOINT_BEGINS_SPAN = 4,
    BREAKPOINT_ENDS_SPAN = 8, /* first, so that a place with both times the gaps between its hits */
};

struct breakpoint_plan {
    __u32 number;
    __u16 actions;
    __u16 value_count;
    struct breakpoint_test test;
    struct value_location tested; /* if it cannot be read, the hit passes */
    struct value_location values[BREAKPOINT_VALUES];
    __u16 text_limits[BREAKPOINT_VALUES];
    struct call_plan call;
};

struct hit_value {
    __u64 word;
    __u32 is_read;
    __u32 text_end; /* where its text's capture ends in the stream, or 0 */
};

/* It ends with the used part of the capture's stream. Its stack comes first, with its time. */
struct hit_record {
    struct record_header header;
    __u64 breakpoint;
    __u64 arguments[CALL_REGISTERS];
    struct hit_value values[BREAKPOINT_VALUES];
    struct call_capture capture;
};

#define HIT_FIXED_BYTES __builtin_offsetof(struct hit_record, capture.stream)

#define LATENCY_ENTRIES 65536
#define BUCKET_OF_BEGINNINGS LATENCY_BUCKETS
#define SPAN_HISTOGRAM 0

struct latency_key {
    __u32 histogram; /* a breakpoint's number, or SPAN_HISTOGRAM */
    __u16 bucket;
    __u16 cpu;
};

struct latency_record {
    struct record_header header;
    struct latency_key key;
    struct call_totals totals;
};
