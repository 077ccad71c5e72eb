/* Counts and times calls. */
#include "lib/license.h"

/* Deeper calls go untimed. A task storage value must stay under about 8,000 bytes. */
#define OPEN_CALLS_MAX 112

struct call_note {
};
struct thread_note {
};

#include "lib/call_sites.h"
#include "sonde/latency.h"

/* User space sizes it. Added to atomically, since a uprobe program can be preempted. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct function_sums);
} sums SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, DURATION_ENTRIES);
    __type(key, struct duration_key);
    __type(value, struct function_sums);
} durations SEC(".maps");

static const struct function_sums no_calls;

/* If the table is full the call still counts, but its duration is one of a mixed lot. */
static __always_inline struct function_sums *sums_for(__u32 function, __u64 ns)
{
    struct duration_key key = {function, latency_bucket(ns)};
    struct function_sums *sum = bpf_map_lookup_elem(&durations, &key);

    if (sum)
        return sum;
    bpf_map_update_elem(&durations, &key, &no_calls, BPF_NOEXIST);
    return bpf_map_lookup_elem(&durations, &key) ?: bpf_map_lookup_elem(&sums, &key.function);
}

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
    if (!regs)
        return;

    __u64 ns = bpf_ktime_get_ns() - call->start_ns;
    struct function_sums *sum = sums_for(call->function, ns);
    if (!sum)
        return;
    if (!sum->timed_calls || ns < sum->min_ns)
        sum->min_ns = ns;
    if (ns > sum->max_ns)
        sum->max_ns = ns;
    __sync_fetch_and_add(&sum->total_ns, ns);
    __sync_fetch_and_add(&sum->timed_calls, 1);
}
