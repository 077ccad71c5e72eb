/* Runs on each overflow of a perf event that is bound to one of the target's threads, or to a CPU.
 */
#define RING_BYTES (4 * 1024 * 1024)

#include "lib/frame_pointers.h"
#include "lib/license.h"
#include "lib/pid.h"
#include "lib/stack_table.h"

#define PROCESS_SLOTS 4096
#define THREAD_SLOTS 4096

struct bpf_perf_event_data {
    struct pt_regs regs;
    __u64 sample_period;
};

/* Processes that share a slot begin new generations more often than they need to, and no worse. */
struct process_slot {
    __u64 fingerprint;
    __u64 generation;
    __u64 tgid;
};

struct thread_slot {
    __u64 thread;
    __u64 event;
};

const volatile __u32 pid_namespace;
const volatile __u32 own_pid;
const volatile bool walk_stacks;
const volatile bool events_may_overlap;

static struct process_slot process_slots[PROCESS_SLOTS];
static struct thread_slot thread_slots[THREAD_SLOTS];

/* Differs after pid reuse, after exec, and whenever executable memory grows or shrinks. */
static __always_inline __u64 fingerprint_of(struct task_struct *task)
{
    __u64 process = mix(task->group_leader->start_time, task->tgid);

    return mix(mix(process, task->self_exec_id), task->mm->exec_vm);
}

static __always_inline struct process_slot *process_slot_of(struct task_struct *task)
{
    return &process_slots[(__u32)task->tgid % PROCESS_SLOTS];
}

static __always_inline __u64 generation_of(struct task_struct *task, __u64 now)
{
    struct process_slot *slot = process_slot_of(task);
    __u64 fingerprint = fingerprint_of(task);

    if (slot->fingerprint != fingerprint) {
        slot->generation = now;
        slot->tgid = task->tgid;
        __sync_lock_test_and_set(&slot->fingerprint, fingerprint);
    }
    return *(volatile __u64 *)&slot->generation;
}

/*
 * One library can take another's place between two samples and leave the fingerprint as it was.
 * This runs in between, when the kernel looks for room for the new one.
 */
SEC("tp_btf/vm_unmapped_area")
int sample_remap(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct process_slot *slot = process_slot_of(task);

    if (slot->tgid == (__u64)task->tgid && slot->fingerprint != fingerprint_of(task))
        slot->fingerprint = 0;
    return 0;
}

/* A thread born while sonde attaches may inherit one event and be given another. The first wins. */
static __always_inline bool is_second_event(struct bpf_perf_event_data *context,
                                            struct task_struct *task)
{
    struct perf_event *own = BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event);
    __u64 event = (__u64)(BPF_CORE_READ(own, parent) ?: own);
    struct thread_slot *slot = &thread_slots[(__u32)task->pid % THREAD_SLOTS];
    __u64 thread = mix(task->start_time, task->pid);

    if (slot->thread != thread)
        *slot = (struct thread_slot){thread, event};
    return slot->event != event;
}

/* Returns whether that is all of the kernel's stack. */
static __always_inline bool add_kernel_frames(struct bpf_perf_event_data *context,
                                              struct raw_stack_record *stack)
{
    const long room = MAX_KERNEL_FRAMES * sizeof(__u64);
    long size = walk_stacks ? bpf_get_stack(context, stack->addresses, room, 0) : 0;

    if (size > 0)
        stack->samples.depth = (__u64)size / sizeof(__u64);
    else
        push_frame(stack, PT_REGS_IP(&context->regs));
    stack->kernel_depth = stack->samples.depth;
    return size > 0 && size < room;
}

static __always_inline void add_frames(struct bpf_perf_event_data *context,
                                       struct task_struct *task, struct raw_stack_record *stack)
{
    bool in_kernel = !arch_in_user_mode(&context->regs);
    struct pt_regs regs;

    if (in_kernel && !add_kernel_frames(context, stack)) {
        stack->samples.end = walk_stacks ? STACK_KERNEL_CUT : STACK_NOT_WALKED;
        return;
    }
    if (task->flags & (PF_KTHREAD | PF_IO_WORKER)) {
        stack->samples.end = STACK_COMPLETE;
        return;
    }
    /* With no memory left, or none loaded yet, the saved registers belong to a program now gone. */
    if (in_kernel && !task->mm->start_code) {
        stack->samples.end = STACK_NO_PROGRAM;
        return;
    }

    bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task));
    push_frame(stack, PT_REGS_IP(&regs));
    stack->samples.end = STACK_NOT_WALKED;
    if (walk_stacks)
        walk_frame_pointers(stack, &regs);
}

static __always_inline void describe_thread(struct task_struct *task,
                                            struct raw_stack_record *stack)
{
    stack->header.tid = tid_in_namespace(address_of(task), pid_namespace);
    stack->header.pid = task->pid == task->tgid
                            ? stack->header.tid
                            : tid_in_namespace(address_of(task->group_leader), pid_namespace);
    stack->generation = generation_of(task, stack->header.time);
    bpf_get_current_comm(stack->samples.comm, COMM_SIZE);
}

SEC("perf_event")
int sample_stack(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 cpu = bpf_get_smp_processor_id();

    if (events_may_overlap && is_second_event(context, task))
        return 0;

    struct stack_tables *tables = bpf_map_lookup_elem(&stack_tables, &cpu);
    if (!tables) {
        count_loss(LOSS_SAMPLES);
        return 0;
    }

    struct stack_table *table = stack_table_enter(tables);
    struct raw_stack_record *stack = stack_table_next(table);
    if (stack) {
        *stack = (struct raw_stack_record){
            .header = {.kind = RECORD_RAW_STACK, .time = bpf_ktime_get_ns()},
            .samples = {.count = 1, .weight = context->sample_period, .cpu = cpu},
        };
        describe_thread(task, stack);
        /* An idle CPU has no id, and nor has a task outside sonde's namespace. */
        if (stack->header.pid && stack->header.pid != own_pid) {
            add_frames(context, task, stack);
            stack_table_add(table, stack);
        }
    } else {
        count_loss(LOSS_SAMPLES);
    }
    stack_table_leave(tables);
    return 0;
}
