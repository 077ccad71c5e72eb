#include "view/trace.h"

#include "decode/path_filter.h"
#include "decode/table.h"

#define NOTIFY(trace, ...) TRACE_NOTIFY((trace)->listener, __VA_ARGS__)

/* A storm of ignored signals during one call is let through early rather than kept. */
#define MAX_HELD_SIGNALS 64
#define MAX_STREAM_BYTES (2 * CAPTURE_CALL_LIMIT)
#define NOT_ANNOUNCED UINT64_MAX

struct trace_thread {
    uint32_t tid;
    const char *previous_call;
    uint32_t last_number;
    enum syscall_abi abi;

    uint64_t announced; /* the entry time of the call shown in flight */
    bool announced_at_attach;

    /* The memory sent ahead of the call that entered at `stream_time`, up to `stream_end`. */
    struct strbuf stream;
    uint64_t stream_time;
    uint64_t stream_end;

    struct strbuf stack; /* its latest stack record */
    ARRAY(struct signal_record) held_signals;
};

static void free_thread(void *context)
{
    struct trace_thread *thread = context;

    if (!thread)
        return;
    strbuf_free(&thread->stream);
    strbuf_free(&thread->stack);
    ARRAY_FREE(&thread->held_signals);
    free(thread);
}

static NEVER_INLINE struct trace_thread *look_up_thread(struct trace *trace, uint32_t tid)
{
    trace->latest = idmap_get(&trace->threads, tid);
    if (!trace->latest) {
        trace->latest = NEW(struct trace_thread);
        *trace->latest = (struct trace_thread){.tid = tid, .announced = NOT_ANNOUNCED};
        idmap_put(&trace->threads, tid, trace->latest);
    }
    return trace->latest;
}

static struct trace_thread *thread_for(struct trace *trace, uint32_t tid)
{
    return trace->latest && trace->latest->tid == tid ? trace->latest : look_up_thread(trace, tid);
}

static void accept_stack(struct trace *trace, const struct record_header *record)
{
    struct strbuf *stack = &thread_for(trace, record->tid)->stack;

    stack->length = 0;
    strbuf_add(stack, record, record->size);
}

/* A stack names its event, so one that was lost leaves a gap and never lends another's. */
static NEVER_INLINE void choose_stack(struct trace *trace, const struct trace_thread *thread,
                                      uint64_t event_time, bool is_expected)
{
    const struct stack_record *stack = (const void *)thread->stack.data;

    trace->stack = stack && stack->samples.weight == event_time ? stack : NULL;
    trace->shows_stack = trace->stack || is_expected;
    trace->shown_stacks += trace->shows_stack;
    trace->missing_stacks += trace->shows_stack && !trace->stack;
    trace->incomplete_stacks += trace->stack && trace->stack->samples.end != STACK_COMPLETE;
}

static void show_signal(struct trace *trace, const struct trace_thread *thread,
                        const struct signal_record *signal)
{
    struct syscall_record no_call = {.header = signal->header};

    /* An ignored signal is never delivered, so only a call that it met can give it a stack. */
    if (trace->selection->stacks)
        choose_stack(trace, thread, signal->call_time ?: signal->header.time, false);
    no_call.header.flags = 0;
    call_load(&trace->call, &no_call, NULL, 0);
    trace->call.style = (struct decode_style){.string_limit = trace->selection->string_limit};
    NOTIFY(trace, signal, &trace->call, signal);
}

static void show_held_signals(struct trace *trace, struct trace_thread *thread)
{
    trace->last_number = thread->last_number;
    ARRAY_FOREACH (signal, &thread->held_signals)
        show_signal(trace, thread, signal);
    trace->held_signals -= thread->held_signals.count;
    thread->held_signals.count = 0;
}

static void accept_signal(struct trace *trace, const struct signal_record *signal)
{
    struct trace_thread *thread = thread_for(trace, signal->header.tid);

    if (!(trace->selection->signals >> (signal->info[0] - 1U) % 64 & 1))
        return;
    ARRAY_PUSH(&thread->held_signals, *signal);
    trace->held_signals++;
    if (!(signal->header.flags & SIGNAL_DURING_CALL) ||
        thread->held_signals.count >= MAX_HELD_SIGNALS)
        show_held_signals(trace, thread);
}

static size_t stream_size(const struct syscall_record *record)
{
    return record->header.size - sizeof(*record);
}

/* After a gap, only what follows it can be read. */
static void continue_stream(struct trace_thread *thread, const struct syscall_record *record)
{
    if (thread->stream_time != record->header.time || thread->stream_end != record->stream_offset ||
        thread->stream.length > MAX_STREAM_BYTES)
        thread->stream.length = 0;
    strbuf_add(&thread->stream, record + 1, stream_size(record));
    thread->stream_time = record->header.time;
    thread->stream_end = record->stream_offset + stream_size(record);
}

static bool is_selected(const struct selection *selection, struct call *call, uint32_t slot)
{
    enum call_outcome outcome = !call->returned ? OUTCOME_UNFINISHED
                                : call->failed  ? OUTCOME_FAILED
                                                : OUTCOME_SUCCEEDED;

    if (call->record->header.kind == RECORD_SYSCALL_ENTERED && !selection_shows_entries(selection))
        return false;
    return selection->traced.has[table_subcall_slot(slot, call->args[0])] &&
           selection->outcomes & outcome &&
           call->record->duration_ns >= selection->min_duration_ns &&
           (!selection_filters_paths(selection) || path_filter_matches(selection, call));
}

static void show_call(struct trace *trace, struct trace_thread *thread,
                      const struct syscall_record *record, const void *stream, size_t size)
{
    struct call *call = &trace->call;
    uint32_t slot = slot_of_record(record);
    bool in_flight = record->header.kind == RECORD_SYSCALL_ENTERED;
    bool entry_unseen = record->header.flags & SYSCALL_ENTRY_UNSEEN;
    bool resumed =
        !in_flight && thread->announced != NOT_ANNOUNCED &&
        (thread->announced_at_attach ? entry_unseen : thread->announced == record->header.time);
    uint64_t entry_time = record->header.time;
    struct syscall_record since_attach;

    if (resumed && entry_unseen) {
        since_attach = *record;
        since_attach.header.time = thread->announced;
        since_attach.duration_ns += record->header.time - thread->announced;
        record = &since_attach;
    }

    call_load(call, record, stream, size);
    call->style = selection_style(trace->selection, slot);
    call->interrupted = thread->previous_call;
    thread->announced = NOT_ANNOUNCED;
    thread->last_number = record->number;
    if (resumed || is_selected(trace->selection, call, slot)) {
        trace->last_number = record->number;
        trace->changed_abi = call->abi != thread->abi;
        thread->abi = call->abi;
        if (UNLIKELY(trace->selection->stacks))
            choose_stack(trace, thread, entry_time, !in_flight);
        trace->listener->call(trace->listener, call, resumed);
        thread->announced = in_flight ? record->header.time : NOT_ANNOUNCED;
        thread->announced_at_attach = entry_unseen;
    }
    if (!in_flight && call_failed_with(call, ERESTART_RESTARTBLOCK) &&
        strcmp(table_name(slot) ?: "", "restart_syscall") != 0)
        thread->previous_call = table_name(slot);
}

static void accept_call(struct trace *trace, const struct syscall_record *record)
{
    struct trace_thread *thread = thread_for(trace, record->header.tid);
    bool finished = record->header.kind == RECORD_SYSCALL;

    /* The call that they met was filtered out or lost, or had just ended. */
    if (UNLIKELY(thread->held_signals.count) &&
        thread->held_signals.items[0].call_time != record->header.time)
        show_held_signals(trace, thread);

    if (!record->stream_offset) {
        show_call(trace, thread, record, record + 1, stream_size(record));
    } else {
        continue_stream(thread, record);
        show_call(trace, thread, record, thread->stream.data, thread->stream.length);
        /* A call in flight sends the same bytes again. */
        thread->stream.length -= stream_size(record);
        thread->stream_end = record->stream_offset;
        if (finished)
            strbuf_free(&thread->stream);
    }
    if (UNLIKELY(thread->held_signals.count) && finished)
        show_held_signals(trace, thread);
}

static void accept_thread_end(struct trace *trace, const struct thread_record *record)
{
    struct trace_thread *successor = record->header.flags & THREAD_SUPERSEDED
                                         ? idmap_remove(&trace->threads, record->other_tid)
                                         : NULL;

    trace->latest = NULL;
    show_held_signals(trace, thread_for(trace, record->header.tid));
    NOTIFY(trace, thread_ended, record);
    free_thread(idmap_remove(&trace->threads, record->header.tid));
    trace->latest = NULL;
    if (successor) {
        successor->tid = record->header.tid;
        idmap_put(&trace->threads, successor->tid, successor);
    }
}

void trace_accept(struct trace *trace, const struct record_header *record)
{
    const void *body = record;

    switch (record->kind) {
    case RECORD_SYSCALL:
    case RECORD_SYSCALL_ENTERED:
        accept_call(trace, body);
        break;
    case RECORD_SYSCALL_DATA:
        continue_stream(thread_for(trace, record->tid), body);
        break;
    case RECORD_SIGNAL:
        accept_signal(trace, body);
        break;
    case RECORD_THREAD_BEGAN:
        /* A launched command has no record of its start, and may make no selected call. */
        if (((const struct thread_record *)body)->other_tid)
            thread_for(trace, ((const struct thread_record *)body)->other_tid);
        thread_for(trace, record->tid);
        NOTIFY(trace, thread_began, body);
        break;
    case RECORD_THREAD_ENDED:
        accept_thread_end(trace, body);
        break;
    case RECORD_LOST:
        NOTIFY(trace, lost, body);
        break;
    case RECORD_CLOCK:
        trace->realtime_offset_ns = ((const struct clock_record *)body)->realtime_ns - record->time;
        break;
    case RECORD_STACK:
        if (trace->selection->stacks)
            accept_stack(trace, record);
        break;
    default:
        if (trace->selection->stacks)
            frame_table_learn(&trace->frames, record);
        break;
    }
}

struct release {
    struct trace *trace;
    uint64_t time;
};

static void release_if_old(void *value, void *context)
{
    struct trace_thread *thread = value;
    struct release *release = context;

    if (thread->held_signals.count && thread->held_signals.items[0].header.time < release->time)
        show_held_signals(release->trace, thread);
}

void trace_release_signals(struct trace *trace, uint64_t time)
{
    if (trace->held_signals)
        idmap_visit(&trace->threads, release_if_old, &(struct release){trace, time});
}

static void add_tid(void *thread, void *tids)
{
    ARRAY_PUSH((pid_list *)tids, (pid_t)((struct trace_thread *)thread)->tid);
}

void trace_list_threads(const struct trace *trace, pid_list *tids)
{
    idmap_visit(&trace->threads, add_tid, tids);
}

void trace_free(struct trace *trace)
{
    idmap_clear(&trace->threads, free_thread);
    call_free(&trace->call);
    frame_table_free(&trace->frames);
}
