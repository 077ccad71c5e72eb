/* Counts calls as they begin, by call, process name and cgroup. It times nothing. */
#define RING_BYTES (512 * 1024)

#include "lib/license.h"
#include "lib/owner.h"
#include "sonde/capture_plan.h"
#include "sonde/syscall_sum.h"
#include "sonde/target.h"

struct thread {
    struct target_thread target;
};

#include "lib/target.h"

/* User space sizes them, and swaps them so that it can empty the other. */
struct sum_table {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(struct syscall_sum_key));
    __uint(value_size, sizeof(__u64));
} first_table SEC(".maps"), second_table SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __array(values, struct sum_table);
} current_table SEC(".maps");

__u64 sums_begun;

static __always_inline void add_call(struct task_struct *task, __u32 number)
{
    void *table = bpf_map_lookup_elem(&current_table, &(__u32){0});
    struct syscall_sum_key key = {
        .slot = syscall_slot(arch_in_compat_syscall(task) ? ABI_COMPAT : ABI_NATIVE, number),
        .cpu = bpf_get_smp_processor_id(),
    };

    if (!table)
        return;
    owner_read(&key.owner, task);

    /* The kernel never runs a program twice at once on one CPU, so a plain addition is exact. */
    __u64 *count = bpf_map_lookup_elem(table, &key);
    if (count) {
        ++*count;
    } else if (bpf_map_update_elem(table, &key, &(__u64){1}, BPF_NOEXIST)) {
        count_loss(LOSS_SUMMARY);
    } else {
        __sync_fetch_and_add(&sums_begun, 1);
        cgroup_announce(address_of(task), key.owner.cgroup, bpf_ktime_get_ns());
    }
}

SEC("tp_btf/sys_enter")
int BPF_PROG(sum_call, struct pt_regs *regs, long number)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);

    /* sonde's own child counts from its execve on. */
    if (thread && (thread->target.state == THREAD_TRACED ||
                   (thread->target.state == THREAD_HELD && number == ARCH_SYSCALL_EXECVE)))
        add_call(task, number);
    return 0;
}

static __always_inline void on_thread_began(struct thread *thread, struct task_struct *task,
                                            struct thread *parent)
{
}

static __always_inline void on_thread_exec(struct thread *thread, struct task_struct *task,
                                           struct linux_binprm *program, __u32 old_tid)
{
}

static __always_inline void on_thread_ended(struct thread *thread, struct task_struct *task)
{
}
