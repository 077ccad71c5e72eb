/* What the probes that trace and that count syscalls agree on. Include it after lib/target.h. */
#pragma once

#include "sonde/capture_plan.h"

#define SIGKILL 9
#define EINTR 4

const volatile struct call_filter call_filter;

/* Filled by user space before the programs attach. */
struct capture_plan plans[SYSCALL_SLOTS];

static __always_inline __u32 slot_of(const struct task_struct *task, __u32 number)
{
    __u32 slot = syscall_slot(arch_in_compat_syscall(task) ? ABI_COMPAT : ABI_NATIVE, number);

    barrier_var(slot);
    return slot % SYSCALL_SLOTS;
}

/* Tested before anything else, so that an excluded call costs as little as can be. */
static __always_inline bool is_excluded(const struct task_struct *task, int number)
{
    return call_filter.by_number && number != -1 && !plans[slot_of(task, number)].traced;
}

/* Any exec that succeeds ends as the execve of the new program's ABI, whatever it began as. */
static __always_inline bool is_execve(const struct task_struct *task, int number)
{
    return number ==
           (arch_in_compat_syscall(task) ? ARCH_COMPAT_SYSCALL_EXECVE : ARCH_SYSCALL_EXECVE);
}

static __always_inline bool is_excluded_at_exit(const struct task_struct *task, int number)
{
    return is_excluded(task, number) && !is_execve(task, number);
}

/* For an exit whose entry was not seen: whether the filter may be the reason. */
static __always_inline bool entry_was_excluded(const struct task_struct *task, int number,
                                               long result)
{
    const struct capture_plan *compat = &plans[SYSCALL_NUMBERS];

    if (result || !is_execve(task, number))
        return is_excluded(task, number);
    return !(plans[ARCH_SYSCALL_EXECVE].traced && plans[ARCH_SYSCALL_EXECVEAT].traced &&
             compat[ARCH_COMPAT_SYSCALL_EXECVE].traced &&
             compat[ARCH_COMPAT_SYSCALL_EXECVEAT].traced);
}

/* The thread, if its calls are traced. sonde's own child's are from its execve on. */
static __always_inline struct thread *calling_thread(struct task_struct *task, long number)
{
    struct thread *thread = thread_of(task);

    if (!thread || thread->target.state == THREAD_TRACED)
        return thread;
    if (thread->target.state != THREAD_HELD || number != ARCH_SYSCALL_EXECVE)
        return NULL;
    thread->target.state = THREAD_TRACED;
    return thread;
}

/*
 * Whether the call was cut short only so that its thread can die, in which case the program never
 * sees the result. The kernel turns a fatal signal into SIGKILL for every thread; the thread that
 * it was meant for counts as interrupted by that signal instead.
 */
static __always_inline bool is_killed_in_call(struct task_struct *task, long result)
{
    if (result != -EINTR && (result > -ERESTARTSYS || result < -ERESTART_RESTARTBLOCK))
        return false;
    if (!(task->pending.signal.sig[0] & 1UL << (SIGKILL - 1)))
        return false;

    int signal = task->signal->group_exit_code & 0x7f;
    return !signal || signal == SIGKILL || task->pid != task->tgid;
}

static __always_inline bool passes_filter(enum call_outcome outcome, __u64 duration_ns)
{
    return call_filter.outcomes & outcome && duration_ns >= call_filter.min_duration_ns;
}
