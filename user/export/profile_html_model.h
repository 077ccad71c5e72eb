/* A profile reduced to what the HTML page can show. */
#pragma once

#include "profile/profile.h"

/* In the order of `Kind` in page/data.js. */
enum page_kind {
    PAGE_NATIVE,
    PAGE_KERNEL,
    PAGE_JIT,
    PAGE_LABEL,
    PAGE_BLOCKED,
    PAGE_RUNNABLE,
    PAGE_THREAD,
    PAGE_INCOMPLETE,
    PAGE_INLINED = 8, /* a flag */
};

/* A thread's name and the mark of an incomplete stack are functions too. */
struct page_function {
    const char *name, *module;
    uint32_t kind;
    uint32_t first_number; /* before the functions were sorted */
    uint64_t built_ns;     /* on the wall clock, at the latest; 0 if it is not known */
};

/* These three are keys, so they have no padding. */
struct page_line {
    const char *file;
    uint32_t function, line;
};

struct page_thread {
    const char *comm;
    uint32_t pid, tid;
};

struct page_sample {
    uint32_t stack, thread, bucket, state;
};

/* The only sample of its stack, which needs no search for another to add it to. */
struct page_lone_sample {
    struct page_sample key;
    uint64_t value;
    size_t shared_before; /* how many of `samples` come before it */
};

/* A place is a function's number, or the number of functions plus that of a line. */
struct page_model {
    ARRAY(struct page_function) functions; /* in order of name */
    struct interner lines;                 /* page_lines, of the hot functions only */
    struct interner threads;               /* page_threads */
    struct interner samples;               /* page_samples */
    ARRAY(uint64_t) values;                /* for each sample */
    ARRAY(struct page_lone_sample) lone_samples;
    ARRAY(uint64_t) edges; /* of the buckets of time; none if it has no times */

    /*
     * In order of their functions. Each is how many of its outermost places it shares with the one
     * before, how many more it has, and those.
     */
    ARRAY(uint32_t) stacks;
    size_t stack_count, frame_count;
};

/* Fills a zeroed model, which points into the profile. */
void page_model_build(struct page_model *model, const struct profile *profile);
void page_model_free(struct page_model *model);
