/* Sends the stacks of calls and signals, in the build that has them. Part of syscall_trace.bpf.c.
 */
#pragma once

#ifdef WALK_STACKS
#undef walk_read /* the captures are done with the name */
#include "lib/unwind.h"

static __always_inline struct walk *begin_stack(struct thread *thread, struct task_struct *task,
                                                __u64 event_time)
{
    struct walk *walk = walk_begin(task);

    if (!walk) {
        count_loss(LOSS_STACKS);
        return NULL;
    }
    walk->stack.header.pid = thread->target.pid;
    walk->stack.header.tid = thread->target.tid;
    walk->stack.samples.weight = event_time;
    return walk;
}

static __always_inline bool start_stack(struct walk *walk, struct task_struct *task,
                                        __u64 rule_distance)
{
    if (!walk_start(walk, task))
        return false;
    walk_push(walk, walk->state.registers[REGISTER_PC]);
    walk->state.registers[REGISTER_PC] -= rule_distance;
    return true;
}

/*
 * How far before the PC the leaf's unwind rule lies. A call that never returns can end its
 * function, and the C library ends its rules for clone before the instruction, as the child must
 * not use them.
 */
static __always_inline __u64 distance_to_rule(const struct syscall_record *call)
{
    __u32 clone =
        call->header.flags & SYSCALL_COMPAT ? ARCH_COMPAT_SYSCALL_CLONE : ARCH_SYSCALL_CLONE;

    return call->number == clone || call->number == ARCH_SYSCALL_CLONE3
               ? ARCH_SYSCALL_INSTRUCTION_BYTES + 1
               : 1;
}

/* A return from a signal handler ends wherever the signal came. */
static __always_inline __u64 distance_at_exit(const struct syscall_record *call,
                                              const struct pt_regs *regs)
{
    return PT_REGS_IP(regs) == call->instruction ? distance_to_rule(call) : 0;
}

/* Inline, since a walk needs all the nesting that the verifier allows. */
static __always_inline void send_stack(struct thread *thread, struct task_struct *task,
                                       __u64 event_time, __u64 rule_distance)
{
    struct walk *walk = begin_stack(thread, task, event_time);

    if (!walk)
        return;
    if (start_stack(walk, task, rule_distance) && walk_from_state(walk)) {
        __u64 size = walk_seal(walk);

        if (!size || bpf_ringbuf_output(&ring, walk->stack_words, size, ring_wakeup_flag()))
            count_loss(LOSS_STACKS);
    }
    walk_end(walk);
}

static __always_inline void request_copy(struct walk *walk, struct task_struct *task)
{
    const __u64 stack_size = sizeof(walk->stack) + sizeof(walk->stack.addresses[0]);
    const __u64 size = stack_size + sizeof(struct stack_copy) + sizeof(struct copy_request);
    struct raw_stack_record *stack = bpf_ringbuf_reserve(&ring, size, 0);

    if (!stack) {
        count_loss(LOSS_STACKS);
        return;
    }

    struct stack_copy *copy = (void *)stack + stack_size;

    walk_bound_copy(walk);
    __builtin_memcpy(stack, &walk->stack, stack_size);
    stack->header.kind = RECORD_UNFINISHED_STACK;
    stack->header.flags = STACK_COPY_REQUESTED;
    stack->header.size = size;
    __builtin_memcpy(copy, &walk->state, sizeof(*copy));
    copy->size = sizeof(struct copy_request);
    *(struct copy_request *)copy->bytes = (struct copy_request){walk->copy_size, task->nvcsw};
    bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
}

/* For a thread that is not the current one. */
static __always_inline void request_stack(struct thread *thread, struct task_struct *task,
                                          __u64 event_time)
{
    struct walk *walk = begin_stack(thread, task, event_time);

    if (!walk)
        return;
    if (start_stack(walk, task, 1))
        request_copy(walk, task);
    walk_end(walk);
}

static __always_inline bool replaces_stack(const struct syscall_record *call)
{
    if (call->header.flags & SYSCALL_COMPAT)
        return call->number == ARCH_COMPAT_SYSCALL_EXECVE ||
               call->number == ARCH_COMPAT_SYSCALL_EXECVEAT;
    return call->number == ARCH_SYSCALL_EXECVE || call->number == ARCH_SYSCALL_EXECVEAT;
}

/* A call that may never return, and be shown all the same, cannot wait for its exit. */
static __always_inline bool stack_is_due_at_entry(const struct thread *thread)
{
    return passes_filter(OUTCOME_UNFINISHED, 0) || replaces_stack(&thread->walk.record);
}

/* A long call's comes again, since a flight recorder may have dropped the first by now. */
static __always_inline bool stack_is_due_at_exit(const struct thread *thread,
                                                 struct task_struct *task, long result)
{
    const struct syscall_record *call = &thread->walk.record;
    enum call_outcome outcome = is_killed_in_call(task, result) ? OUTCOME_UNFINISHED
                                : result_is_error(result)       ? OUTCOME_FAILED
                                                                : OUTCOME_SUCCEEDED;

    if (replaces_stack(call) && !result)
        return false;
    if (stack_is_due_at_entry(thread) && !(call->header.flags & SYSCALL_ENTRY_UNSEEN) &&
        thread->announced != call->header.time)
        return false;
    return passes_filter(outcome, timed ? bpf_ktime_get_ns() - call->header.time : 0);
}
#else
#define send_stack(thread, task, event_time, rule_distance) ((void)0)
#define request_stack(thread, task, event_time) ((void)0)
#define stack_is_due_at_entry(thread) false
#define stack_is_due_at_exit(thread, task, result) false
#endif
