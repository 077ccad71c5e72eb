/*
 * The part of lib/target.h for targets that are described rather than named: by name, cgroup or
 * ancestry, or as everything. All of it is inlined into programs that load only for such a target,
 * so no other run pays for relocating its types.
 */
#pragma once

#include "cgroup.h"

#define MAX_ANCESTORS 64
#define MAX_CGROUP_DEPTH 32

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct___select {
    int nr_threads;
};

struct task_struct___select {
    struct task_struct___select *real_parent;
    struct task_struct___select *group_leader;
    struct signal_struct___select *signal;
};

#pragma clang attribute pop

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
    struct cgroup___cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

    for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
        if (BPF_CORE_READ(cgroup, kn, id) == target_counters.cgroup_id)
            return true;
        cgroup = cgroup_parent(cgroup);
    }
    return false;
}

static __always_inline bool name_matches(const char *kernel_name)
{
    char name[COMM_LENGTH + 1] = {};

    bpf_probe_read_kernel_str(name, sizeof(name), kernel_name);
    return comm_pattern_matches(&target_settings.comm, name);
}

/* The marks of the nearest of the task's process and its ancestors that has one of `wanted`. */
static __always_inline __u32 inherited_marks(struct task_struct *task, __u32 wanted)
{
    struct task_struct___select *process = (void *)address_of(task->group_leader);

    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        __u32 pid = tid_in_namespace((__u64)process, target_settings.pid_namespace);
        __u32 *marks = bpf_map_lookup_elem(&named_ids, &pid);

        if (!pid)
            break;
        if (marks && *marks & wanted)
            return *marks;
        process = BPF_CORE_READ(process, real_parent, group_leader);
    }
    return 0;
}

static __always_inline bool fits_description(struct task_struct *task)
{
    switch (target_settings.kind) {
    case TARGET_COMM:
        return name_matches(task->group_leader->comm);
    case TARGET_CGROUP:
        return is_in_cgroup(task);
    case TARGET_TREE:
        return inherited_marks(task, ID_NAMED);
    default:
        return true;
    }
}

/* Not if it has no id here, makes no calls, or would make one for each that sonde prints. */
static __always_inline bool may_be_traced(struct task_struct *task)
{
    __u32 pid = visible_tid(task->group_leader);
    __u32 *marks = bpf_map_lookup_elem(&named_ids, &pid);

    if (!target_counters.ids_are_marked || !pid ||
        task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))
        return false;
    if (marks && *marks & ID_LEFT_OUT) {
        *marks |= ID_FOUND;
        return false;
    }
    return !inherited_marks(task, ID_SONDE);
}

static __always_inline void join(struct task_struct *task)
{
    if (traced_thread(task) || !may_be_traced(task))
        return;
    if (address_of(task) != bpf_get_current_task()) {
        enrol_running(task);
        return;
    }

    struct thread *thread = enrol(task);
    if (thread)
        on_thread_began(thread, task, thread);
}

/* Whoever follows children follows them under any name and into any cgroup. */
static __always_inline bool leave(struct task_struct *task)
{
    if (target_settings.follow == FOLLOW_CHILDREN || target_settings.kind == TARGET_TREE ||
        !traced_thread(task) || bpf_task_storage_delete(&threads, task))
        return false;
    __sync_fetch_and_add(&target_counters.live_threads, -1);
    return true;
}

/* A hook is given one thread. Only an iterator can reach the others, and user space runs that. */
static __always_inline void reconsider(struct task_struct *task, bool fits)
{
    if (fits)
        join(task);
    if ((fits || leave(task)) &&
        BPF_CORE_READ((struct task_struct___select *)task, signal, nr_threads) > 1)
        target_counters.scan_wanted = true;
}

SEC("iter/task")
int target_scan(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (!task)
        return 0;
    if (fits_description(task))
        join(task);
    else if (task->pid != task->tgid) /* a main thread may be just about to get its new name */
        leave(task);
    return 0;
}

/* Takes the place of target_fork. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(target_any_fork, struct task_struct *parent_task, struct task_struct *child_task)
{
    struct thread *parent = traced_thread(parent_task);

    if (!(parent && is_followed(parent_task, child_task)) &&
        !(fits_description(child_task) && may_be_traced(child_task)))
        return 0;

    struct thread *child = enrol(child_task);
    if (child)
        on_thread_began(child, child_task, parent ?: child);
    return 0;
}

/* An exec comes here too. The task still has its old name. */
SEC("tp_btf/task_rename")
int BPF_PROG(target_rename, struct task_struct *task, const char *name)
{
    if (task->pid == task->tgid)
        reconsider(task, name_matches(name));
    return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(target_move, void *cgroup, const char *path, struct task_struct *task)
{
    reconsider(task, is_in_cgroup(task));
    return 0;
}
