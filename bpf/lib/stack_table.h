/* Sums raw stacks, and spills them to the ring when the table is full. Not for nested programs. */
#pragma once

#include "lib/ring.h"
#include "sonde/stack_table.h"

#define MAX_PROBES 4
#define WORD_OF(field) (__builtin_offsetof(struct raw_stack_record, field) / sizeof(__u64))
#define FIRST_KEY_WORD WORD_OF(samples.comm)
#define THREAD_WORD WORD_OF(header.pid)

/* User space sizes it to one entry per CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct stack_tables);
} stack_tables SEC(".maps");

struct key_scan {
    const __u64 *words;
    const __u64 *other;
    __u64 result;
};

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

static long hash_word(__u64 index, struct key_scan *scan)
{
    if (index >= RAW_STACK_MAX_WORDS - FIRST_KEY_WORD)
        return 1;
    scan->result = mix(scan->result, scan->words[FIRST_KEY_WORD + index]);
    return 0;
}

static long compare_word(__u64 index, struct key_scan *scan)
{
    if (index >= RAW_STACK_MAX_WORDS - FIRST_KEY_WORD)
        return 1;
    scan->result = scan->words[FIRST_KEY_WORD + index] ^ scan->other[FIRST_KEY_WORD + index];
    return scan->result != 0;
}

static __always_inline bool same_key(const __u64 *words, const __u64 *other, __u32 word_count)
{
    struct key_scan scan = {words, other, words[THREAD_WORD] ^ other[THREAD_WORD]};

    if (!scan.result)
        bpf_loop(word_count - FIRST_KEY_WORD, compare_word, &scan, 0);
    return !scan.result;
}

/* The table to fill, until stack_table_leave(). */
static __always_inline struct stack_table *stack_table_enter(struct stack_tables *tables)
{
    __sync_lock_test_and_set(&tables->busy, 1);
    return &tables->tables[*(volatile __u32 *)&tables->active & 1];
}

static __always_inline void stack_table_leave(struct stack_tables *tables)
{
    __sync_lock_test_and_set(&tables->busy, 0);
}

/* Where to build the next sample. */
static __always_inline struct raw_stack_record *stack_table_next(struct stack_table *table)
{
    __u64 used = table->used_words;

    if (used > STACK_TABLE_WORDS)
        return NULL;
    barrier_var(used); /* or the address is computed before the check */
    return (void *)&table->words[used];
}

/*
 * Counts the sample that was built at stack_table_next(). Keys are compared in full, and a stack
 * that finds no free slot is kept without one: a collision costs space, never a sample.
 */
static __always_inline void stack_table_add(struct stack_table *table,
                                            struct raw_stack_record *sample)
{
    __u64 word_count = RAW_STACK_FIXED_WORDS + sample->samples.depth;
    struct key_scan hash = {.words = (void *)sample, .result = sample->header.tid};
    __u16 *free_slot = NULL;

    if (word_count > RAW_STACK_MAX_WORDS)
        return;
    sample->header.size = word_count * sizeof(__u64);
    bpf_loop(word_count - FIRST_KEY_WORD, hash_word, &hash, 0);

    for (__u32 probe = 0; probe < MAX_PROBES; probe++) {
        __u16 *slot = &table->slots[(hash.result + probe) % STACK_TABLE_SLOTS];
        __u64 at = (__u64)*slot - 1;

        if (at >= STACK_TABLE_WORDS) {
            free_slot = slot;
            break;
        }

        struct raw_stack_record *known = (void *)&table->words[at];
        if (same_key((void *)sample, (void *)known, word_count)) {
            known->samples.count += sample->samples.count;
            known->samples.weight += sample->samples.weight;
            return;
        }
    }

    if (table->used_words + word_count > STACK_TABLE_WORDS) {
        ring_send(sample, word_count * sizeof(__u64), LOSS_SAMPLES);
        return;
    }
    if (free_slot)
        *free_slot = table->used_words + 1;
    table->used_words += word_count;
}
