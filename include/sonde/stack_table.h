/*
 * Where the kernel sums stacks: memory that user space maps and reads as a run of raw stack
 * records. Each CPU has its own, so the sampler takes no lock and allocates nothing.
 */
#pragma once

#include "sonde/profile_record.h"

#define STACK_TABLE_WORDS 16384
#define STACK_TABLE_SLOTS 4096
#define WALK_SLOTS_PER_CPU 4
#define RAW_STACK_FIXED_WORDS (sizeof(struct raw_stack_record) / sizeof(__u64))
#define RAW_STACK_MAX_WORDS (RAW_STACK_FIXED_WORDS + MAX_FRAMES)

struct stack_table {
    __u64 used_words;
    __u16 slots[STACK_TABLE_SLOTS]; /* by hash: 1 + the word at which a record begins, or 0 */
    /* The verifier wants room for the longest record after any other. */
    __u64 words[STACK_TABLE_WORDS + RAW_STACK_MAX_WORDS];
};

/*
 * The sampler sets `busy`, reads `active`, fills that table and clears `busy`. The reader changes
 * `active` and waits until `busy` is clear. The other table is then its own, and no sample was
 * turned away meanwhile.
 */
struct stack_tables {
    __u32 active;
    __u32 busy;
    __u64 spent_ns; /* in taking this CPU's stacks */
    struct stack_table tables[2];
};
