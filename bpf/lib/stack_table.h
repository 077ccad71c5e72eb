/* Sums raw stacks, and spills them to the ring when the table is full. */
#pragma once

#include "lib/unwind.h"

#define MAX_PROBES 4
#define WORD_OF(field) (__builtin_offsetof(struct raw_stack_record, field) / sizeof(__u64))
#define FIRST_KEY_WORD WORD_OF(samples.comm)
#define THREAD_WORD WORD_OF(header.pid)
#define TURN_WORDS 4
#define MAX_TURNS ((RAW_STACK_MAX_WORDS - FIRST_KEY_WORD) / TURN_WORDS)

_Static_assert((RAW_STACK_MAX_WORDS - FIRST_KEY_WORD) % TURN_WORDS == 0, "or keys would be cut");

/* Sums nothing, so that each stack keeps its own time. */
const volatile bool keeps_timeline;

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
    __u64 end;
    __u64 result;
};

/*
 * A turn of a loop costs more than several words do. These end their loops themselves: clang may
 * leave junk in the high half of a computed count, and the kernel then runs no turn at all.
 */
static long hash_words(__u64 turn, struct key_scan *scan)
{
    __u64 first = FIRST_KEY_WORD + turn * TURN_WORDS;

    if (turn >= MAX_TURNS || first >= scan->end)
        return 1;
#pragma unroll
    for (__u64 i = 0; i < TURN_WORDS; i++)
        if (first + i < scan->end)
            scan->result = mix(scan->result, scan->words[first + i]);
    return 0;
}

static long compare_words(__u64 turn, struct key_scan *scan)
{
    __u64 first = FIRST_KEY_WORD + turn * TURN_WORDS;

    if (turn >= MAX_TURNS || first >= scan->end)
        return 1;
#pragma unroll
    for (__u64 i = 0; i < TURN_WORDS; i++)
        if (first + i < scan->end)
            scan->result |= scan->words[first + i] ^ scan->other[first + i];
    return scan->result != 0;
}

static __always_inline bool same_key(const __u64 *words, const __u64 *other, __u32 word_count)
{
    struct key_scan scan = {words, other, word_count, words[THREAD_WORD] ^ other[THREAD_WORD]};

    if (!scan.result)
        bpf_loop(MAX_TURNS, compare_words, &scan, 0);
    return !scan.result;
}

/*
 * Keys are compared in full, and a stack that finds no free slot is kept without one: a collision
 * costs space, never a sample. Returns false if the table is full.
 */
static __always_inline bool add_to_table(struct stack_table *table, struct raw_stack_record *sample,
                                         __u64 size)
{
    __u64 word_count = size / sizeof(__u64);
    struct key_scan hash = {
        .words = (void *)sample, .end = word_count, .result = sample->header.tid};
    __u16 *free_slot = NULL;

    if (!keeps_timeline)
        bpf_loop(MAX_TURNS, hash_words, &hash, 0);
    for (__u32 probe = 0; !keeps_timeline && probe < MAX_PROBES; probe++) {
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
            return true;
        }
    }

    __u64 used = table->used_words;
    if (used > STACK_TABLE_WORDS || used + word_count > STACK_TABLE_WORDS)
        return false;
    barrier_var(used); /* or the address is computed before the check */
    bpf_probe_read_kernel(&table->words[used], size, sample);
    if (free_slot)
        *free_slot = used + 1;
    table->used_words = used + word_count;
    return true;
}

/* Counts the walk's stack. The caller stays on its CPU. One that interrupts another spills.
 * Returns false if it was lost. */
__noinline int stack_table_add(struct walk *walk)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct stack_tables *tables = bpf_map_lookup_elem(&stack_tables, &cpu);
    __u64 size = walk ? walk_seal(walk) : 0;
    bool is_added = false;

    if (!size)
        return 0;
    if (tables && !__sync_lock_test_and_set(&tables->busy, 1)) {
        is_added = add_to_table(&tables->tables[*(volatile __u32 *)&tables->active & 1],
                                &walk->stack, size);
        __sync_lock_test_and_set(&tables->busy, 0);
    }
    return is_added || ring_send(&walk->stack, size, LOSS_SAMPLES);
}

/* Adds the time since walk_begin() to the recording's cost. */
static __always_inline void stack_table_charge(const struct walk *walk)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct stack_tables *tables = bpf_map_lookup_elem(&stack_tables, &cpu);

    if (tables)
        __sync_fetch_and_add(&tables->spent_ns, bpf_ktime_get_ns() - walk->stack.header.time);
}
