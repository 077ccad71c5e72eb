/*
 * Sorts samples by their paths. A path is the thread's name if the profile has one, a mark if the
 * stack is incomplete, and then the frames from the outermost. The caller ranks these from 1.
 */
#pragma once

#include "profile/profile.h"

#define STACK_ORDER_PREFETCH_DISTANCE ((size_t)8)

struct ordered_sample {
    unsigned __int128 key; /* used while sorting */
    uint32_t sample;
    uint32_t comm_rank;
    bool repeats_previous; /* its path has the same ranks */
} __attribute__((packed, aligned(8)));

struct stack_order {
    const struct profile *profile;
    struct ordered_sample *samples;
    uint32_t *frame_ranks;
    uint32_t incomplete_rank;
};

struct ranked_path {
    uint32_t prefix[2]; /* the ranks before the frames */
    size_t prefix_count;
    struct profile_stack stack;
};

/* Leaves the samples in the profile's order, and the three kinds of rank for the caller to set. */
void stack_order_init(struct stack_order *order, const struct profile *profile);
void stack_order_sort(struct stack_order *order, uint32_t highest_rank);
void stack_order_free(struct stack_order *order);

static inline struct ranked_path stack_order_path(const struct stack_order *order, size_t index)
{
    const struct ordered_sample *entry = &order->samples[index];
    const struct profile_sample *sample = &order->profile->samples.items[entry->sample];
    struct ranked_path path = {.stack = profile_stack(order->profile, sample->stack)};

    if (!order->profile->totals.unknown.comms)
        path.prefix[path.prefix_count++] = entry->comm_rank;
    if (sample->end != STACK_COMPLETE)
        path.prefix[path.prefix_count++] = order->incomplete_rank;
    return path;
}

/* 0 past the leaf. */
static inline uint32_t stack_order_rank_at(const struct stack_order *order,
                                           const struct ranked_path *path, size_t depth)
{
    if (depth < path->prefix_count)
        return path->prefix[depth];
    depth -= path->prefix_count;
    return depth < path->stack.depth
               ? order->frame_ranks[path->stack.frames[path->stack.depth - 1 - depth]]
               : 0;
}

/*
 * For a pass in order. Sorted samples lie all over memory, so each step of the way to one's frames
 * is asked for in turn. Unless this is inlined, gcc drops the call as one without effect.
 */
static ALWAYS_INLINE void stack_order_prefetch_after(const struct stack_order *order, size_t index)
{
    const size_t step = STACK_ORDER_PREFETCH_DISTANCE;
    const struct profile *profile = order->profile;
    const struct profile_sample *samples = profile->samples.items;
    const struct ordered_sample *entry = &order->samples[index];

    if (index + 3 * step >= profile->samples.count)
        return;
    __builtin_prefetch(&samples[entry[3 * step].sample].count);
    __builtin_prefetch(&samples[entry[3 * step].sample].end);
    __builtin_prefetch(&profile->stacks.items[samples[entry[2 * step].sample].stack]);

    struct profile_stack stack = stack_order_path(order, index + step).stack;
    __builtin_prefetch(stack.frames);
    __builtin_prefetch(stack.frames + stack.depth / 2);
    __builtin_prefetch(stack.frames + stack.depth - 1);
}
