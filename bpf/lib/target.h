/*
 * Which threads a probe traces: those that have its task storage. Storage follows a task through an
 * exec that changes its id and dies with it, and an untraced task costs one failed lookup.
 *
 * The includer first defines `struct thread`, whose first member is `struct target_thread target`,
 * and afterwards the three hooks declared below. user/probe/tracker.h is the other side.
 */
#pragma once

#include "lib/loss.h"
#include "lib/pid.h"
#include "sonde/target.h"

/*
 * `parent` is NULL for a thread that was already running. It is `thread` itself for one that joins
 * the target by an untraced fork or a call of its own, and so returns from a call not seen to
 * begin.
 */
static __always_inline void on_thread_began(struct thread *thread, struct task_struct *task,
                                            struct thread *parent);
static __always_inline void on_thread_exec(struct thread *thread, struct task_struct *task,
                                           struct linux_binprm *program, __u32 old_tid);
static __always_inline void on_thread_ended(struct thread *thread, struct task_struct *task);

const volatile struct target_settings target_settings;
struct target_counters target_counters;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

/* The ids given with -p and those to leave out, each with its `enum id_mark`s. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} named_ids SEC(".maps");

/* In any state. */
static __always_inline struct thread *thread_of(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline struct thread *traced_thread(struct task_struct *task)
{
    struct thread *thread = thread_of(task);

    return thread && thread->target.state == THREAD_TRACED ? thread : NULL;
}

static __always_inline __u32 visible_tid(struct task_struct *task)
{
    return tid_in_namespace(address_of(task), target_settings.pid_namespace);
}

/* Returns NULL if it was enrolled already. */
static __always_inline struct thread *enrol(struct task_struct *task)
{
    struct thread *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (!thread) {
        count_loss(LOSS_THREADS);
        return NULL;
    }
    if (thread->target.state != THREAD_UNSEEN)
        return NULL;
    thread->target.pid = visible_tid(task->group_leader);
    thread->target.tid = visible_tid(task);
    if (__sync_val_compare_and_swap(&thread->target.state, THREAD_UNSEEN, THREAD_TRACED) !=
        THREAD_UNSEEN)
        return NULL;
    __sync_fetch_and_add(&target_counters.live_threads, 1);
    return thread;
}

static __always_inline void retire(struct thread *thread, struct task_struct *task)
{
    __u32 state = __sync_lock_test_and_set(&thread->target.state, THREAD_GONE);

    if (state == THREAD_TRACED)
        on_thread_ended(thread, task);
    /* Last, since user space stops reading once none is left. */
    if (state == THREAD_TRACED || state == THREAD_HELD)
        __sync_fetch_and_add(&target_counters.live_threads, -1);
}

static __always_inline void enrol_running(struct task_struct *task)
{
    struct thread *thread = enrol(task);

    if (!thread)
        return;
    target_counters.enrolled_threads++;
    on_thread_began(thread, task, NULL);
    /* It may have passed the exit hook just before it had storage. */
    if (*(volatile unsigned int *)&task->flags & PF_EXITING)
        retire(thread, task);
}

static __always_inline bool is_followed(struct task_struct *parent, struct task_struct *child)
{
    return target_settings.follow == FOLLOW_CHILDREN || child->tgid == parent->tgid;
}

/* Runs before the child does, so its first call is seen. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(target_fork, struct task_struct *parent_task, struct task_struct *child_task)
{
    struct thread *parent = traced_thread(parent_task);

    if (!parent || !is_followed(parent_task, child_task))
        return 0;

    struct thread *child = enrol(child_task);
    if (child)
        on_thread_began(child, child_task, parent);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(target_exec, struct task_struct *task, int old_pid, struct linux_binprm *program)
{
    struct thread *thread = thread_of(task);

    if (!thread)
        return 0;

    __u32 old_tid = thread->target.tid;
    thread->target.state = THREAD_TRACED;
    thread->target.tid = thread->target.pid;
    on_thread_exec(thread, task, program, old_tid);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(target_exit, struct task_struct *task)
{
    struct thread *thread = thread_of(task);

    if (thread)
        retire(thread, task);
    return 0;
}

SEC("iter/task")
int target_enrol(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (!task || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))
        return 0;

    __u32 id = visible_tid(task);
    __u32 *found = bpf_map_lookup_elem(&named_ids, &id);
    if (!found && target_settings.follow != FOLLOW_NONE) {
        id = visible_tid(task->group_leader);
        found = bpf_map_lookup_elem(&named_ids, &id);
    }
    if (!found || !(*found & ID_NAMED))
        return 0;
    *found |= ID_FOUND;
    enrol_running(task);
    return 0;
}

#include "lib/target_select.h"
