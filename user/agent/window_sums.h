/*
 * Follows a namer. It sums the stacks of one window by track, and writes each track with only the
 * definitions that it uses.
 */
#pragma once

#include "agent/window.h"
#include "base/idmap.h"
#include "base/intern.h"
#include "record/sink.h"

enum defined {
    DEFINED_MODULES,
    DEFINED_SYMBOLS,
    DEFINED_FRAMES,
    DEFINED_OWNERS,
    DEFINED_STRINGS,
    DEFINED_COUNT,
};

struct stack_sum {
    uint64_t count, weight;
    uint64_t time; /* the earliest */
    uint32_t tid;  /* 0 once several threads share it */
};

struct track_sums {
    struct interner stacks; /* records, with zeroes for what the sums hold */
    ARRAY(struct stack_sum) sums;
};

struct window_sums {
    struct record_sink sink;
    struct strbuf definitions;
    ARRAY(size_t) offsets[DEFINED_COUNT]; /* in the definitions, by number */
    struct idmap module_files;            /* by module */
    struct idmap frame_sources;           /* by frame */
    struct track_sums tracks[TRACK_COUNT];
    struct strbuf scratch;
    size_t bytes; /* about what all this takes */
};

void window_sums_init(struct window_sums *sums);

/* Appends definitions and stacks. No stack's time is before `start` or after `end`. */
void window_sums_write(const struct window_sums *sums, enum track track, uint64_t start,
                       uint64_t end, struct strbuf *out);

/* Frees all, and leaves it ready for the next window. */
void window_sums_clear(struct window_sums *sums);
