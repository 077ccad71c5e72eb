/*
 * Keeps the raw stack in which each thread waits (STACK_IS_HELD), so that a wait which outlasts a
 * window can be named again under the next window's numbers.
 */
#pragma once

#include "base/idmap.h"
#include "sonde/thread_time.h"

/* All zeroes is an empty one. */
struct waiting_stacks {
    struct idmap by_tid;
    uint64_t window;
};

/* For a stack that is being named now. */
void waiting_stacks_keep(struct waiting_stacks *stacks, const struct raw_stack_record *stack);

/*
 * Must see every time record. Returns the stack that the time belongs to, if it has not been named
 * in this window, and otherwise NULL. It lasts until the next call.
 */
const struct raw_stack_record *waiting_stacks_recall(struct waiting_stacks *stacks,
                                                     const struct thread_time_record *time);

/* Drops the stacks that have had no time for some windows: their threads have woken or left. */
void waiting_stacks_end_window(struct waiting_stacks *stacks);
void waiting_stacks_free(struct waiting_stacks *stacks);
