/* Walks the current thread's user stack by its frame pointers. */
#pragma once

#include "kernel.h"
#include "sonde/profile_record.h"

struct frame_walk {
    struct raw_stack_record *stack;
    __u64 frame;
    __u64 lowest; /* a caller's frame lies above its callee's */
    __u32 word_size;
};

static __always_inline void push_frame(struct raw_stack_record *stack, __u64 address)
{
    __u64 depth = stack->samples.depth;

    barrier_var(depth);
    if (depth < MAX_FRAMES) {
        stack->addresses[depth] = address;
        stack->samples.depth = depth + 1;
    }
}

static __always_inline long end_walk(struct frame_walk *walk, enum stack_end end)
{
    walk->stack->samples.end = end;
    return 1;
}

static long step_to_caller(__u64 callers, struct frame_walk *walk)
{
    bool wide = walk->word_size == sizeof(__u64);
    union {
        __u64 wide[2];
        __u32 narrow[2];
    } saved = {};

    if (walk->frame < walk->lowest || walk->frame & (walk->word_size - 1))
        return end_walk(walk, STACK_CHAIN_BROKE);
    if (bpf_probe_read_user(&saved, wide ? sizeof(saved.wide) : sizeof(saved.narrow),
                            (void *)walk->frame))
        return end_walk(walk, STACK_UNREADABLE);

    __u64 return_address = wide ? saved.wide[1] : saved.narrow[1];
    if (!return_address)
        return end_walk(walk, STACK_CHAIN_BROKE);
    if (callers >= MAX_USER_FRAMES - 1)
        return end_walk(walk, STACK_TOO_DEEP);

    push_frame(walk->stack, return_address);
    walk->lowest = walk->frame + 2 * walk->word_size;
    walk->frame = wide ? saved.wide[0] : saved.narrow[0];
    return 0;
}

/*
 * Appends the callers of the code that `regs` point at. A null frame pointer does not prove that
 * the stack is complete, since code without frame pointers may leave anything in that register, so
 * user space decides that from the names.
 */
static __always_inline void walk_frame_pointers(struct raw_stack_record *stack,
                                                const struct pt_regs *regs)
{
    struct frame_walk walk = {stack, PT_REGS_FP(regs), PT_REGS_SP(regs), arch_word_size(regs)};

    bpf_loop(MAX_USER_FRAMES, step_to_caller, &walk, 0);
}
