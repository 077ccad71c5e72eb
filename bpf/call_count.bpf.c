/*
 * Counts and times calls at the sites that user/sites/ planned. Each probe's cookie is its index in
 * `sites`. Keep the frame under 64 bytes: newer kernels give a larger one a per-CPU stack.
 */
#include "lib/license.h"
#include "sonde/call_site.h"
#include "sonde/target.h"
#include "uprobe_registers.h"

/* Library calls nest only through callbacks and signal handlers. Deeper ones go untimed. */
#define OPEN_CALLS_MAX 32

/*
 * A shared site traps on paths that made no call. In units of one emulated trap, a thread may waste
 * this much, and earns more with each call that it makes.
 */
#define WASTE_ALLOWED 20000
#define WASTE_EARNED_BY_CALL 2
#define WASTE_SAVED_MAX 200000
#define WASTE_OF_STEP 16

struct open_call {
    __u64 stack; /* the stack pointer before the call */
    __u64 return_address;
    __u64 start_ns;
    __u32 function;
    __u32 reserved;
};

struct thread {
    struct target_thread target;
    __u64 depth;
    __s32 waste;
    bool awaits_entry_point;
    struct open_call open[OPEN_CALLS_MAX];
};

#include "lib/target.h"

const volatile bool probes_need_main_thread;
bool stopped; /* so that the sums hold still while they are read */
bool shared_sites_cost_too_much;

/* User space sizes these two. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct call_site);
} sites SEC(".maps");

/* Added to atomically, since a uprobe program can be preempted. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct function_sums);
} sums SEC(".maps");

static __always_inline void add_time(__u32 function, __u64 ns)
{
    struct function_sums *sum = bpf_map_lookup_elem(&sums, &function);

    if (!sum)
        return;
    if (!sum->timed_calls || ns < sum->min_ns)
        sum->min_ns = ns;
    if (ns > sum->max_ns)
        sum->max_ns = ns;
    __sync_fetch_and_add(&sum->total_ns, ns);
    __sync_fetch_and_add(&sum->timed_calls, 1);
}

/*
 * Forgets the calls that the stack has risen past, as after a longjmp or a throw. If one of them
 * returns to `return_address`, it stops there and yields that call.
 */
static __always_inline struct open_call *close_calls(struct thread *thread, __u64 stack,
                                                     __u64 return_address)
{
    for (int i = 0; i < OPEN_CALLS_MAX && thread->depth; i++) {
        struct open_call *call = &thread->open[(thread->depth - 1) % OPEN_CALLS_MAX];

        if (call->stack > stack)
            break;
        thread->depth--;
        if (call->return_address == return_address)
            return call;
    }
    return NULL;
}

static __always_inline void end_call(struct thread *thread, const struct call_site *site,
                                     const struct pt_regs *regs)
{
    struct open_call *call =
        close_calls(thread, PT_REGS_SP(regs), PT_REGS_IP(regs) - site->return_distance);

    if (call) {
        add_time(call->function, bpf_ktime_get_ns() - call->start_ns);
    } else if (site->flags & SITE_SHARED) {
        thread->waste += site->flags & SITE_STEPPED ? WASTE_OF_STEP : 1;
        if (thread->waste > WASTE_ALLOWED)
            shared_sites_cost_too_much = true;
    }
}

static __always_inline void open_call(struct thread *thread, const struct call_site *site,
                                      const struct pt_regs *regs)
{
    bool is_made = site->kind != SITE_CALL;
    __u64 stack = is_made ? arch_stack_before_call(regs) : PT_REGS_SP(regs);

    close_calls(thread, stack, 0);

    __u64 depth = thread->depth;
    if (depth >= OPEN_CALLS_MAX)
        return;

    struct open_call *call = &thread->open[depth];
    thread->depth = depth + 1;
    call->stack = stack;
    call->return_address = is_made ? arch_return_address(regs) : PT_REGS_IP(regs) + site->length;
    call->function = site->function;
    call->start_ns = bpf_ktime_get_ns();
}

static __always_inline bool makes_call(const struct call_site *site, const struct pt_regs *regs)
{
    __u64 function = 0;

    if (site->kind == SITE_BRANCH)
        return arch_condition_holds(regs, site->condition);
    if (!site->slot_distance)
        return site->kind != SITE_NO_CALL;
    return !bpf_probe_read_user(&function, sizeof(function),
                                (const char *)PT_REGS_IP(regs) + site->slot_distance) &&
           function == arch_register(regs, site->reg);
}

static __always_inline void begin_call(struct thread *thread, const struct call_site *site,
                                       const struct pt_regs *regs)
{
    __u32 function = site->function;
    struct function_sums *sum = bpf_map_lookup_elem(&sums, &function);

    if (sum)
        __sync_fetch_and_add(&sum->calls, 1);
    if (thread->waste > -WASTE_SAVED_MAX)
        thread->waste -= WASTE_EARNED_BY_CALL;
    if (site->flags & SITE_TIMED)
        open_call(thread, site, regs);
}

SEC("uprobe")
int on_site(struct pt_regs *regs)
{
    struct thread *thread = traced_thread(bpf_get_current_task_btf());
    __u32 index = bpf_get_attach_cookie(regs);
    const struct call_site *site = bpf_map_lookup_elem(&sites, &index);

    if (!thread || !site || stopped)
        return 0;
    if ((site->flags & SITE_STARTS_PROGRAM) && thread->awaits_entry_point) {
        thread->awaits_entry_point = false;
        __sync_fetch_and_add(&losses[LOSS_PROGRAMS], -1);
    }
    if (site->flags & SITE_ENDS_CALL)
        end_call(thread, site, regs);
    if (makes_call(site, regs))
        begin_call(thread, site, regs);
    return 0;
}

static __always_inline void on_thread_began(struct thread *thread, struct task_struct *task,
                                            struct thread *parent)
{
}

/* A new program is lost until a probe of ours fires at its entry point. */
static __always_inline void on_thread_exec(struct thread *thread, struct task_struct *task,
                                           struct linux_binprm *program, __u32 old_tid)
{
    thread->depth = 0;
    thread->awaits_entry_point = true;
    count_loss(LOSS_PROGRAMS);
}

static __always_inline void on_thread_ended(struct thread *thread, struct task_struct *task)
{
    struct signal_struct *group = task->signal;

    if (probes_need_main_thread && task->pid == task->tgid && !(group->flags & SIGNAL_GROUP_EXIT) &&
        !group->group_exec_task)
        count_loss(LOSS_PROCESSES);
}
