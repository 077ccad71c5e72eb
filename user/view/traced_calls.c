#include "view/traced_calls.h"

#include "base/cleanup.h"

struct calling_thread {
    uint32_t tid;
    uint32_t depth;
    struct strbuf stack; /* its latest stack record, until a call takes it */
    struct traced_call open[TRACED_DEPTH_MAX + 1];
};

static void free_thread(void *context)
{
    struct calling_thread *thread = context;

    if (!thread)
        return;
    for (size_t i = 0; i < COUNT_OF(thread->open); i++) {
        strbuf_free(&thread->open[i].record);
        strbuf_free(&thread->open[i].stack);
    }
    strbuf_free(&thread->stack);
    free(thread);
}

static struct calling_thread *thread_for(struct traced_calls *calls, uint32_t tid)
{
    if (calls->latest && calls->latest->tid == tid)
        return calls->latest;
    calls->latest = idmap_get(&calls->threads, tid);
    if (!calls->latest) {
        calls->latest = NEW(struct calling_thread);
        calls->latest->tid = tid;
        idmap_put(&calls->threads, tid, calls->latest);
    }
    return calls->latest;
}

static void forget_thread(struct traced_calls *calls, uint32_t tid)
{
    calls->latest = NULL;
    free_thread(idmap_remove(&calls->threads, tid));
}

void traced_calls_flush(struct traced_calls *calls)
{
    if (calls->unshown)
        calls->listener->began(calls->listener, TAKE(calls->unshown));
}

static struct traced_call *reset_call(struct traced_calls *calls, struct calling_thread *thread,
                                      uint32_t function, uint32_t depth)
{
    struct traced_call *call = &thread->open[depth];

    call->function = traced_functions_find(calls->functions, function);
    call->depth = depth;
    call->record.length = call->stack.length = 0;
    return call;
}

/* A call names its stack, so one that was lost leaves a gap and never lends another's. */
static void hand_over_stack(struct traced_calls *calls, const struct calling_thread *thread,
                            struct traced_call *call)
{
    struct stack_record *stack = (void *)thread->stack.data;

    if (stack && stack->samples.weight != traced_call_record(call)->stack_id)
        stack = NULL;
    if (stack && stack->samples.depth >= calls->stack_frames) {
        stack->samples.depth = calls->stack_frames;
        stack->samples.end = STACK_COMPLETE;
    }
    calls->trace->shown_stacks++;
    calls->trace->missing_stacks += !stack;
    calls->trace->incomplete_stacks += stack && stack->samples.end != STACK_COMPLETE;
    calls->listener->keep_stack(calls->listener, call, stack);
}

static void accept_call(struct traced_calls *calls, const struct call_record *record)
{
    traced_calls_flush(calls);

    struct calling_thread *thread = thread_for(calls, record->header.tid);
    struct traced_call *call = reset_call(calls, thread, record->function, record->depth);
    bool may_return = !(record->header.flags & CALL_RETURN_UNSEEN);

    strbuf_add(&call->record, record, record->header.size);
    thread->depth = record->depth + may_return;
    if (UNLIKELY(calls->stack_frames))
        hand_over_stack(calls, thread, call);
    if (may_return)
        calls->unshown = call;
    else
        calls->listener->ended(calls->listener, call, NULL, false);
}

static void accept_return(struct traced_calls *calls, const struct return_record *end)
{
    struct calling_thread *thread = thread_for(calls, end->header.tid);
    struct traced_call *call = &thread->open[end->depth];
    const struct call_record *start = traced_call_record(call);
    bool has_start = start && start->header.time == end->header.time - end->duration_ns;
    bool resumed = !has_start || calls->unshown != call;

    if (resumed)
        traced_calls_flush(calls);
    calls->unshown = NULL;
    if (!has_start)
        reset_call(calls, thread, end->function, end->depth);
    thread->depth = end->depth;
    calls->listener->ended(calls->listener, call, end, resumed);
}

static void accept_stack(struct traced_calls *calls, const struct record_header *record)
{
    struct strbuf *stack = &thread_for(calls, record->tid)->stack;

    stack->length = 0;
    strbuf_add(stack, record, record->size);
}

static void accept_event(struct traced_calls *calls, const struct record_header *record)
{
    traced_calls_flush(calls);
    if (record->kind == RECORD_THREAD_ENDED || record->kind == RECORD_NEW_PROGRAM)
        forget_thread(calls, record->tid);
    if (record->kind != RECORD_NEW_PROGRAM)
        trace_accept(calls->trace, record);
    else if (record->pid == (uint32_t)calls->launched)
        calls->launched = 0;
    else
        calls->listener->new_program(calls->listener, record);
}

void traced_calls_accept(struct traced_calls *calls, const struct record_header *record)
{
    const struct call_record *call = (const void *)record;
    const struct return_record *end = (const void *)record;

    if (record->kind == RECORD_CALL && traced_functions_find(calls->functions, call->function))
        accept_call(calls, call);
    else if (record->kind == RECORD_RETURN &&
             traced_functions_find(calls->functions, end->function))
        accept_return(calls, end);
    else if (record->kind == RECORD_STACK)
        accept_stack(calls, record);
    else if (record_is_definition(record))
        frame_table_learn(&calls->trace->frames, record);
    else
        accept_event(calls, record);
}

struct library_call traced_call_values(const struct traced_calls *calls, struct traced_call *call,
                                       const struct return_record *end)
{
    static const struct call_record unknown;
    bool is_known = call->record.length;

    if (is_known && end)
        strbuf_add(&call->record, end + 1, end->header.size - sizeof(*end));

    const struct call_record *record = is_known ? traced_call_record(call) : &unknown;
    return (struct library_call){
        .prototype = call->function->prototype,
        .arguments = (const uint64_t *)record->arguments,
        .result = end ? end->result : 0,
        .returned = end && !(end->header.flags & CALL_RETURN_UNSEEN),
        .stream = record + 1,
        .stream_size = is_known ? call->record.length - sizeof(*record) : 0,
        .style = calls->functions->style,
    };
}

uint32_t traced_calls_depth(const struct traced_calls *calls, uint32_t tid)
{
    const struct calling_thread *thread = idmap_get(&calls->threads, tid);

    return thread ? thread->depth : 0;
}

void traced_calls_free(struct traced_calls *calls)
{
    idmap_clear(&calls->threads, free_thread);
}
