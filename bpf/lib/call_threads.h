/*
 * The part of lib/call_sites.h that follows threads. The kernel filters uprobes by process, so
 * user/probe/placer_follow.c must hear of each new process and program to give it probes.
 */
#pragma once

#include "sonde/profile_record.h"

#define PROCESS_EVENT_BYTES (256 * 1024)

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, PROCESS_EVENT_BYTES);
} process_events SEC(".maps");

static __always_inline bool send_process_event(struct record_header *event, __u32 size)
{
    event->time = bpf_ktime_get_ns();
    return !bpf_ringbuf_output(&process_events, event, size, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void announce_process(const struct thread *thread,
                                             const struct thread *parent)
{
    struct fork_record event = {
        {RECORD_FORK, .size = sizeof(event), .pid = thread->target.pid, .tid = thread->target.tid},
    };

    if (parent && parent->target.pid != thread->target.pid)
        event.parent_pid = parent->target.pid;
    if (!send_process_event(&event.header, sizeof(event)))
        count_loss(LOSS_CROWDED_OUT);
}

/* Its tid is the one from before the exec. If it is dropped, the program stays counted as lost. */
static __always_inline void announce_exec(const struct thread *thread, __u32 old_tid)
{
    struct record_header event = {RECORD_NEW_PROGRAM, .size = sizeof(event),
                                  .pid = thread->target.pid, .tid = old_tid};

    send_process_event(&event, sizeof(event));
}

/* A child that is not followed has copies of its parent's breakpoints. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(note_stray_child, struct task_struct *parent, struct task_struct *child)
{
    if (traced_thread(parent) && !is_followed(parent, child) && child->mm != parent->mm)
        site_control.has_stray_children = true;
    return 0;
}

static __always_inline void on_thread_began(struct thread *thread, struct task_struct *task,
                                            struct thread *parent)
{
    if (thread->target.pid == thread->target.tid)
        announce_process(thread, parent);
    AFTER_THREAD_BEGAN(thread, task, parent);
}

/* A new program is lost until a probe of ours fires at its entry point. */
static __always_inline void on_thread_exec(struct thread *thread, struct task_struct *task,
                                           struct linux_binprm *program, __u32 old_tid)
{
    AFTER_THREAD_EXEC(thread, task, old_tid);
    thread->depth = 0;
    thread->awaits_entry_point = true;
    count_loss(LOSS_PROGRAMS);
    announce_exec(thread, old_tid);
}

static __always_inline void on_thread_ended(struct thread *thread, struct task_struct *task)
{
    struct signal_struct *group = task->signal;

    AFTER_THREAD_ENDED(thread, task);
    if (site_control.probes_need_main_thread && task->pid == task->tgid &&
        !(group->flags & SIGNAL_GROUP_EXIT) && !group->group_exec_task)
        count_loss(LOSS_PROCESSES);
}
