/* Counts and times calls. */
#include "lib/license.h"

/* Deeper calls go untimed. */
#define OPEN_CALLS_MAX 32

struct call_note {
};
struct thread_note {
};

#include "lib/call_sites.h"

/* User space sizes it. Added to atomically, since a uprobe program can be preempted. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct function_sums);
} sums SEC(".maps");

static __always_inline void on_call(struct thread *thread, struct open_call *call, bool is_timed,
                                    struct pt_regs *regs)
{
    struct function_sums *sum = bpf_map_lookup_elem(&sums, &call->function);

    if (sum)
        __sync_fetch_and_add(&sum->calls, 1);
    if (is_timed)
        call->start_ns = bpf_ktime_get_ns();
}

static __always_inline void on_return(struct thread *thread, struct open_call *call,
                                      struct pt_regs *regs)
{
    struct function_sums *sum = bpf_map_lookup_elem(&sums, &call->function);

    if (!sum || !regs)
        return;

    __u64 ns = bpf_ktime_get_ns() - call->start_ns;
    if (!sum->timed_calls || ns < sum->min_ns)
        sum->min_ns = ns;
    if (ns > sum->max_ns)
        sum->max_ns = ns;
    __sync_fetch_and_add(&sum->total_ns, ns);
    __sync_fetch_and_add(&sum->timed_calls, 1);
}
