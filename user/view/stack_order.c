/*
 * Paths are sorted a few ranks at a time, packed into keys, since to compare whole stacks would
 * wait for memory at every step.
 */
#include "view/stack_order.h"

#include "base/cleanup.h"

#define KEY_BITS 128
#define FEW_SAMPLES 12
#define MOST_PARTITIONS 48 /* one inside the other, which only a hostile order reaches */

/* Samples whose first `depth` ranks are the same. */
struct tie {
    size_t first, count, depth;
};

struct sorting {
    struct stack_order *order;
    unsigned rank_bits;
    ARRAY(struct tie) ties;
    struct ordered_sample *spare;
};

void stack_order_init(struct stack_order *order, const struct profile *profile)
{
    order->profile = profile;
    order->frame_ranks = alloc_resize(NULL, profile->frames.count, sizeof(*order->frame_ranks));
    order->samples = alloc_resize(NULL, profile->samples.count, sizeof(*order->samples));
    for (size_t i = 0; i < profile->samples.count; i++)
        order->samples[i] = (struct ordered_sample){.sample = i};
}

static int by_key(const void *left, const void *right)
{
    const struct ordered_sample *a = left, *b = right;

    return COMPARE(a->key, b->key) ?: COMPARE(a->sample, b->sample);
}

static void sort_few(struct ordered_sample *samples, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct ordered_sample moved = samples[i];
        size_t at = i;

        for (; at && samples[at - 1].key > moved.key; at--)
            samples[at] = samples[at - 1];
        samples[at] = moved;
    }
}

/* Most keys are equal, and one partition settles all that equal its pivot. It is stable. */
static void sort_by_key(struct ordered_sample *samples, size_t count, struct ordered_sample *spare)
{
    struct part {
        size_t first, count, depth;
    } parts[MOST_PARTITIONS + 1] = {{0, count}};

    for (size_t pending = 1; pending;) {
        struct part part = parts[--pending];
        struct ordered_sample *items = samples + part.first;
        size_t less = 0, equal = 0, greater = 0;

        if (part.count <= FEW_SAMPLES) {
            sort_few(items, part.count);
            continue;
        }
        if (part.depth == MOST_PARTITIONS) {
            qsort(items, part.count, sizeof(*items), by_key);
            continue;
        }

        unsigned __int128 pivot = items[part.count / 2].key;
        for (size_t i = 0; i < part.count; i++) {
            if (items[i].key == pivot)
                items[equal++] = items[i];
            else
                spare[items[i].key < pivot ? less++ : part.count - ++greater] = items[i];
        }
        memmove(items + less, items, equal * sizeof(*items));
        memcpy(items, spare, less * sizeof(*items));
        for (size_t i = 0; i < greater; i++)
            items[less + equal + i] = spare[part.count - 1 - i];
        parts[pending++] = (struct part){part.first + less + equal, greater, part.depth + 1};
        parts[pending++] = (struct part){part.first, less, part.depth + 1};
    }
}

static void break_tie(struct sorting *sorting, struct tie tie)
{
    const struct stack_order *order = sorting->order;
    struct ordered_sample *samples = order->samples + tie.first;
    size_t next_depth = tie.depth + KEY_BITS / sorting->rank_bits;
    bool is_sorted = true;

    for (size_t i = 0; i < tie.count; i++) {
        struct ranked_path path = stack_order_path(order, tie.first + i);
        unsigned __int128 key = 0;

        stack_order_prefetch_after(order, tie.first + i);
        for (size_t depth = tie.depth; depth < next_depth; depth++)
            key = key << sorting->rank_bits | stack_order_rank_at(order, &path, depth);
        samples[i].key = key;
        is_sorted = is_sorted && (!i || samples[i - 1].key <= key);
    }
    if (!is_sorted)
        sort_by_key(samples, tie.count, sorting->spare);
    for (size_t first = 0, end; first < tie.count; first = end) {
        bool goes_on = samples[first].key & ((1ULL << sorting->rank_bits) - 1);

        for (end = first + 1; end < tie.count && samples[end].key == samples[first].key; end++)
            samples[end].repeats_previous = !goes_on;
        if (goes_on && end - first > 1)
            ARRAY_PUSH(&sorting->ties, {tie.first + first, end - first, next_depth});
    }
}

/* Each pass goes through the samples in order, as the prefetching expects. */
void stack_order_sort(struct stack_order *order, uint32_t highest_rank)
{
    struct sorting sorting = {order, 32 - __builtin_clz(highest_rank | 1)};

    sorting.spare = alloc_resize(NULL, order->profile->samples.count, sizeof(*sorting.spare));
    ARRAY_PUSH(&sorting.ties, {0, order->profile->samples.count});
    while (sorting.ties.count) {
        __auto_type pass = TAKE_LEAVING(sorting.ties, (__typeof__(sorting.ties)){});

        ARRAY_FOREACH (tie, &pass)
            break_tie(&sorting, *tie);
        ARRAY_FREE(&pass);
    }
    free(sorting.spare);
}

void stack_order_free(struct stack_order *order)
{
    free(order->frame_ranks);
    free(order->samples);
}
