/* What the scheduler knows of a task, in the manner of kernel.h. */
#pragma once

#include "kernel.h"

#define TASK_RUNNING 0

struct task_struct___scheduler {
    unsigned int __state; /* NOLINT: the kernel's name */
    int on_cpu;
    unsigned long nvcsw, nivcsw;
} __attribute__((preserve_access_index));

static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
    /* Its width differs between kernels. */
    return BPF_CORE_READ_BITFIELD_PROBED((struct task_struct___scheduler *)task, on_cpu);
}

static __always_inline bool task_wants_cpu(struct task_struct *task)
{
    return ((struct task_struct___scheduler *)task)->__state == TASK_RUNNING;
}

static __always_inline __u64 task_switches(struct task_struct *task)
{
    struct task_struct___scheduler *counts = (void *)task;

    return counts->nvcsw + counts->nivcsw;
}
