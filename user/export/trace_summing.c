#include "export/trace_summing.h"

static struct trace_summing *summing_of(struct trace_listener *listener)
{
    return CONTAINER_OF(listener, struct trace_summing, listener);
}

static void sum_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    if (call->returned)
        syscall_sums_add_call(summing_of(listener)->sums, call->record);
}

static void sum_and_forward_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    sum_call(listener, call, resumed);
    TRACE_NOTIFY(summing_of(listener)->printer, call, call, resumed);
}

static void forward_signal(struct trace_listener *listener, struct call *call,
                           const struct signal_record *signal)
{
    TRACE_NOTIFY(summing_of(listener)->printer, signal, call, signal);
}

static void forward_start(struct trace_listener *listener, const struct thread_record *thread)
{
    TRACE_NOTIFY(summing_of(listener)->printer, thread_began, thread);
}

static void forward_end(struct trace_listener *listener, const struct thread_record *thread)
{
    TRACE_NOTIFY(summing_of(listener)->printer, thread_ended, thread);
}

static void forward_loss(struct trace_listener *listener, const struct lost_record *loss)
{
    TRACE_NOTIFY(summing_of(listener)->printer, lost, loss);
}

void trace_summing_init(struct trace_summing *summing, struct syscall_sums *sums,
                        struct trace_listener *printer, bool forwards_all)
{
    static const struct trace_listener silent = {sum_call, .lost = forward_loss};
    static const struct trace_listener forwarding = {sum_and_forward_call, forward_signal,
                                                     forward_start, forward_end, forward_loss};

    *summing = (struct trace_summing){forwards_all ? forwarding : silent, sums, printer};
}
