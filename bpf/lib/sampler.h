/* What the samplers of perf events and of tracepoints share. */
#pragma once

#define RING_BYTES (8 * 1024 * 1024)
#define RING_LOSS_FLAGS LOST_BY_SAMPLER
#define KERNEL_STACK_BYTES (MAX_KERNEL_FRAMES * sizeof(__u64))

#include "lib/license.h"
#include "lib/owner.h"
#include "lib/pid.h"
#include "lib/stack_table.h"
#include "sonde/sample_filter.h"

const volatile struct sample_filter filter;

static __always_inline bool is_on_wanted_cpu(void)
{
    __u64 cpu = bpf_get_smp_processor_id();

    return !filter.has_cpus || (cpu < 64 * SAMPLE_CPU_WORDS &&
                                filter.cpus[cpu / 64 % SAMPLE_CPU_WORDS] >> cpu % 64 & 1);
}

/* The jobs that read binaries are children that run no other program. */
static __always_inline bool is_own_job(struct task_struct *task)
{
    return task->pid == task->tgid && task->flags & PF_FORKNOEXEC &&
           tid_in_namespace(address_of(task->real_parent), filter.pid_namespace) == filter.own_pid;
}

/* Returns false for sonde, an idle CPU and a task outside sonde's namespace. */
static __always_inline bool identify(struct walk *walk, struct task_struct *task)
{
    struct record_header *header = &walk->stack.header;

    header->tid = tid_in_namespace(address_of(task), filter.pid_namespace);
    header->pid = task->pid == task->tgid
                      ? header->tid
                      : tid_in_namespace(address_of(task->group_leader), filter.pid_namespace);
    if (!header->pid || header->pid == filter.own_pid || is_own_job(task))
        return false;
    owner_take(&walk->stack.owner, task);
    return true;
}

/* Marks the frames so far as the kernel's, and as all there is unless a walk goes on. */
static __always_inline void end_kernel_frames(struct raw_stack_record *stack)
{
    stack->kernel_depth = stack->samples.depth;
    stack->samples.end = unwind_method == UNWIND_NOTHING ? STACK_NOT_WALKED : STACK_KERNEL_CUT;
}
