/*
 * Reports the signals that a traced thread receives.
 * The includer first defines header_for(), send_stack(), fatal_info_of(), which is room in a
 * thread for a siginfo, and syscall_in_flight(), which gives that call's time or 0.
 */
#pragma once

#define SIGKILL 9
#define SIGSTOP 19
#define SIGTTOU 22
#define SI_USER 0
#define SI_KERNEL 0x80
#define SEND_SIG_PRIV 1 /* in the place of a siginfo; 0 means "from the current process" */
#define TRACE_SIGNAL_DELIVERED 0
#define TRACE_SIGNAL_IGNORED 1

/* One bit for each signal to report, from signal 1 up. */
const volatile __u64 reported_signals;

struct siginfo_start {
    int signal;
    int error;
    int code;
    int padding;
    __u32 pid;
    __u32 uid;
};

static __always_inline void read_siginfo(struct signal_record *record, int signal, __u64 info)
{
    struct siginfo_start *start = (void *)record->info;

    if (info > SEND_SIG_PRIV) {
        bpf_probe_read_kernel(record->info, sizeof(record->info), (const void *)info);
    } else if (info == SEND_SIG_PRIV) {
        start->code = SI_KERNEL;
    } else {
        start->code = SI_USER;
        start->pid = visible_tid(bpf_get_current_task_btf()->group_leader);
        start->uid = bpf_get_current_uid_gid();
    }
    start->signal = signal;
}

static __always_inline void send_signal(struct signal_record *record, struct thread *thread,
                                        struct task_struct *task, __u16 flags, bool is_current)
{
    int signal = ((struct siginfo_start *)record->info)->signal;

    if (!(reported_signals >> (signal - 1U) % 64 & 1))
        return;
    record->header = header_for(thread, RECORD_SIGNAL, sizeof(*record));
    record->header.flags = flags;
    if (flags & SIGNAL_DURING_CALL)
        record->call_time = syscall_in_flight(thread);
    record->instruction = PT_REGS_IP((struct pt_regs *)bpf_task_pt_regs(task));
    if (is_current)
        send_stack(thread, task, record->header.time, 0);
    ring_send(record, sizeof(*record), LOSS_EVENTS);
}

/* Sees the two kinds that are never delivered as themselves: ignored signals and fatal ones. */
SEC("tp_btf/signal_generate")
int BPF_PROG(signal_sent, int signal, void *info, struct task_struct *task, int group, int result)
{
    struct thread *thread = traced_thread(task);
    struct signal_record record = {};

    if (!thread || signal == SIGKILL)
        return 0;

    bool exiting = task->signal->flags & SIGNAL_GROUP_EXIT;
    read_siginfo(&record, signal, address_of(info));
    if (result == TRACE_SIGNAL_IGNORED && !exiting)
        send_signal(&record, thread, task, syscall_in_flight(thread) ? SIGNAL_DURING_CALL : 0,
                    false);
    else if (result == TRACE_SIGNAL_DELIVERED && exiting && task->signal->group_exit_code == signal)
        __builtin_memcpy(fatal_info_of(thread), record.info, sizeof(record.info));
    return 0;
}

/* The handler is the first member of a sigaction. */
static __always_inline bool has_default_handler(const void *action)
{
    __u64 handler;

    return !bpf_probe_read_kernel(&handler, sizeof(handler), action) && !handler;
}

SEC("tp_btf/signal_deliver")
int BPF_PROG(signal_delivered, int signal, void *info, void *action)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = traced_thread(task);
    struct signal_record record = {};
    bool stops = false;

    if (!thread)
        return 0;
    if (signal != SIGKILL) {
        read_siginfo(&record, signal, address_of(info));
        stops = signal >= SIGSTOP && signal <= SIGTTOU && has_default_handler(action);
    } else if (fatal_info_of(thread)[0]) {
        __builtin_memcpy(record.info, fatal_info_of(thread), sizeof(record.info));
    } else {
        return 0;
    }
    send_signal(&record, thread, task, stops ? SIGNAL_STOPS : 0, true);
    return 0;
}
