#include "export/trace_text.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "arch/syscalls.h"
#include "decode/dump.h"
#include "decode/family/signal_types.h"
#include "export/stack_print.h"
#include "record/loss.h"

static struct trace_text *text_of(struct trace_listener *listener)
{
    return CONTAINER_OF(listener, struct trace_text, listener);
}

static void end_open_line(struct trace_text *text, const char *ending)
{
    if (text->open_tid)
        strbuf_add_string(text->out, ending);
    text->open_tid = 0;
}

void trace_text_interrupt(struct trace_text *text)
{
    end_open_line(text, " <unfinished ...>\n");
}

static bool shows_tid(const struct trace_text *text)
{
    if (text->layout.tid_prefix != TID_IF_SEVERAL)
        return text->layout.tid_prefix != TID_NEVER;
    return idmap_count(&text->trace->threads) > 1 || text->more_threads_may_follow;
}

static NEVER_INLINE void add_tid(struct trace_text *text, uint32_t tid)
{
    struct strbuf *out = text->out;

    if (text->layout.as_ltrace) {
        strbuf_add_string(out, text->layout.tid_prefix == TID_ALWAYS ? "" : "[pid ");
        strbuf_add_unsigned(out, tid);
        strbuf_add_string(out, text->layout.tid_prefix == TID_ALWAYS ? " " : "] ");
    } else if (text->layout.tid_prefix == TID_ALWAYS) {
        size_t start = out->length;

        strbuf_add_unsigned(out, tid);
        strbuf_add_repeated(out, ' ', 6 - LESSER(out->length - start, 5));
    } else {
        strbuf_add_string(out, "[pid ");
        strbuf_add_padded(out, tid, 5, ' ');
        strbuf_add_string(out, "] ");
    }
}

/* Calls are printed as they finish, so one may have begun before the line above it. */
static void add_relative_time(struct trace_text *text, uint64_t time)
{
    struct strbuf *out = text->out;
    int64_t gap = text->previous_time ? (int64_t)(time - text->previous_time) : 0;

    strbuf_add_string(out, text->layout.clock ? "(+" : "");

    size_t start = out->length;
    time_add_seconds(out, gap < 0 ? -(uint64_t)gap : (uint64_t)gap, text->layout.as_ltrace ? 3 : 6,
                     text->layout.relative_digits);
    if (gap < 0) {
        strbuf_string(out);
        out->data[start + GREATER(strspn(out->data + start, " "), 1) - 1] = '-';
    }
    strbuf_add_string(out, text->layout.clock ? ") " : " ");
    text->previous_time = time;
}

static NEVER_INLINE void add_leader(struct trace_text *text, uint64_t time,
                                    const __u64 *instruction)
{
    const struct text_layout *layout = &text->layout;
    uint64_t realtime = time + text->trace->realtime_offset_ns;
    struct strbuf *out = text->out;

    if (layout->clock == CLOCK_AS_TIME_OF_DAY)
        time_add_of_day(out, realtime, layout->clock_digits);
    else if (layout->clock == CLOCK_AS_SECONDS)
        time_add_seconds(out, realtime, 0, layout->clock_digits);
    if (layout->clock)
        strbuf_add_char(out, ' ');
    if (layout->relative)
        add_relative_time(text, time);
    if (layout->numbers)
        strbuf_printf(out, "[%4" PRIu32 "] ", text->trace->last_number);
    if (layout->instructions && layout->as_ltrace)
        strbuf_printf(out, "[%#llx] ", instruction ? *instruction : UINT64_MAX);
    else if (layout->instructions && instruction)
        strbuf_printf(out, "[%016llx] ", *instruction);
    else if (layout->instructions)
        strbuf_add_string(out, "[????????????????] ");
    strbuf_add_repeated(out, ' ', text->indent);
}

/* Returns where the line starts. */
static ALWAYS_INLINE size_t begin_line(struct trace_text *text, uint32_t tid, uint64_t time,
                                       const __u64 *instruction)
{
    trace_text_interrupt(text);

    size_t start = text->out->length;
    if (shows_tid(text))
        add_tid(text, tid);
    if (text->has_leader)
        add_leader(text, time, instruction);
    return start;
}

size_t trace_text_begin_line(struct trace_text *text, uint32_t tid, uint64_t time,
                             const __u64 *instruction)
{
    return begin_line(text, tid, time, instruction);
}

/* Appends the arguments, or only their part on one side of the call's exit. */
static void add_arguments(struct trace_text *text, struct call *call, bool resumed)
{
    struct strbuf *out = text->out;
    size_t start = out->length;

    emitter_begin(&call->emitter, out, text->layout.values);
    syscall_describe_arguments(call);
    emitter_end(&call->emitter);
    if (call->returned && !resumed)
        return;

    bool awaits_exit = call->split != SIZE_MAX;
    size_t split = awaits_exit ? call->split : out->length;

    if (!call->returned)
        out->length = split;
    if (resumed)
        strbuf_splice(out, start, split - start, "");
    if (awaits_exit && call->record->header.flags & SYSCALL_NO_RETURN)
        strbuf_add_string(out, " <unfinished ...>");
}

void trace_text_add_equals_sign(struct trace_text *text, size_t columns)
{
    size_t column = text->layout.result_column;
    size_t spaces = column > columns + 2 ? column - columns - 1 : 1;
    char *at = strbuf_reserve(text->out, spaces + DEFAULT_RESULT_COLUMN + strlen(")= "));

    *at++ = ')';
    /* Filling a fixed size takes no call. */
    if (spaces <= DEFAULT_RESULT_COLUMN)
        memset(at, ' ', DEFAULT_RESULT_COLUMN);
    else
        memset(at, ' ', spaces);
    strbuf_commit(text->out, put_bytes(at + spaces, "= ", 2));
}

static void add_result(struct trace_text *text, struct call *call, size_t columns)
{
    struct strbuf *out = text->out;

    trace_text_add_equals_sign(text, columns);
    emitter_begin(&call->emitter, out, text->layout.values);
    syscall_describe_result(call);
    if (text->layout.durations && call->returned) {
        strbuf_add_string(out, " <");
        time_add_seconds(out, call->record->duration_ns, 0, text->layout.duration_digits);
        strbuf_add_char(out, '>');
    }
    strbuf_add_char(out, '\n');
    dump_add(out, text->trace->selection, call);
}

static RARELY_CALLED void print_abi(struct trace_text *text, const struct call *call)
{
    const struct syscall_record *record = call->record;

    begin_line(text, record->header.tid, record->header.time, &record->instruction);
    strbuf_printf(text->out, "[ Process PID=%" PRIu32 " runs in %s mode. ]\n", record->header.tid,
                  arch_abi_names[call->abi]);
}

static NEVER_INLINE void print_stack(struct trace_text *text)
{
    trace_text_interrupt(text);
    stack_print_text(text->out, &text->trace->frames, text->trace->stack);
}

static void print_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    struct trace_text *text = text_of(listener);
    const struct syscall_record *record = call->record;
    struct strbuf *out = text->out;
    size_t start;

    if (UNLIKELY(text->trace->changed_abi) && !(text->layout.quiet & QUIET_ABI))
        print_abi(text, call);
    if (resumed && text->open_tid == record->header.tid) {
        /* The start of the line has been written out, so this may wrap below zero and back. */
        start = out->length - text->open_columns;
        text->open_tid = 0;
    } else {
        text->more_threads_may_follow = text->layout.attaches_to_several &&
                                        record->header.kind == RECORD_SYSCALL_ENTERED &&
                                        record->header.flags & SYSCALL_ENTRY_UNSEEN;
        start = begin_line(text, record->header.tid,
                           record->header.time + (resumed ? record->duration_ns : 0),
                           &record->instruction);
        text->more_threads_may_follow = false;
        if (resumed)
            strbuf_add_string(out, "<... ");
        if (UNLIKELY(text->layout.as_ltrace))
            strbuf_add_string(out, "SYS_");
        syscall_add_shown_name(out, call);
        if (resumed)
            strbuf_add_string(out, " resumed>");
        else
            strbuf_add_char(out, '(');
    }

    add_arguments(text, call, resumed);
    if (record->header.kind == RECORD_SYSCALL) {
        add_result(text, call, out->length - start);
    } else {
        text->open_tid = record->header.tid;
        text->open_columns = out->length - start;
    }
    if (UNLIKELY(text->trace->shows_stack))
        print_stack(text);
}

static void print_signal(struct trace_listener *listener, struct call *call,
                         const struct signal_record *signal)
{
    struct trace_text *text = text_of(listener);
    struct value info = {&type_siginfo, .bytes = signal->info, .size = sizeof(signal->info)};

    begin_line(text, signal->header.tid, signal->header.time, &signal->instruction);
    strbuf_printf(text->out, "--- %s ", signal_name(signal->info[0]));
    emitter_begin(&call->emitter, text->out, text->layout.values);
    describe_value(call, &info);
    strbuf_add_string(text->out, " ---\n");
    if (text->trace->shows_stack)
        print_stack(text);
    if (signal->header.flags & SIGNAL_STOPS) {
        begin_line(text, signal->header.tid, signal->header.time, &signal->instruction);
        strbuf_printf(text->out, "--- stopped by %s ---\n", signal_name(signal->info[0]));
    }
}

static void print_thread_began(struct trace_listener *listener, const struct thread_record *thread)
{
    struct trace_text *text = text_of(listener);

    if (text->layout.quiet & QUIET_ATTACH || !text->layout.names_new_threads || !thread->other_tid)
        return;
    /* strace breaks into the open line here. A line of its own is easier to read and to parse. */
    trace_text_interrupt(text);
    strbuf_printf(text->out, "sonde: Process %" PRIu32 " attached\n", thread->header.tid);
}

void trace_text_change_tid(struct trace_text *text, const struct thread_record *superseded)
{
    if (text->open_tid != superseded->other_tid)
        return;
    strbuf_printf(text->out, " <pid changed to %" PRIu32 " ...>\n", superseded->header.tid);
    text->open_tid = 0;
}

static void print_thread_ended(struct trace_listener *listener, const struct thread_record *thread)
{
    struct trace_text *text = text_of(listener);
    struct strbuf *out = text->out;
    int status = (int)thread->wait_status;
    bool superseded = thread->header.flags & THREAD_SUPERSEDED;
    bool unwanted_signal = WIFSIGNALED(status) &&
                           !(text->trace->selection->signals >> (WTERMSIG(status) - 1U) % 64 & 1);

    if (superseded)
        trace_text_change_tid(text, thread);
    if (superseded            ? text->layout.quiet & QUIET_SUPERSEDED
        : WIFSIGNALED(status) ? unwanted_signal
                              : text->layout.quiet & QUIET_EXIT)
        return;

    begin_line(text, thread->header.tid, thread->header.time, NULL);
    if (superseded)
        strbuf_printf(out, "+++ superseded by execve in pid %" PRIu32 " +++\n", thread->other_tid);
    else if (WIFSIGNALED(status))
        strbuf_printf(out, "+++ killed by %s%s +++\n", signal_name(WTERMSIG(status)),
                      WCOREDUMP(status) ? " (core dumped)" : "");
    else
        strbuf_printf(out, "+++ exited with %d +++\n", WEXITSTATUS(status));
}

static void print_loss(struct trace_listener *listener, const struct lost_record *loss)
{
    struct trace_text *text = text_of(listener);
    const struct loss_words *words = loss_describe(loss->reason);

    if (!loss->count)
        return;
    trace_text_interrupt(text);
    strbuf_printf(text->out, "--- lost %llu %s: %s ---\n", loss->count, words->what, words->why);
}

void trace_text_init(struct trace_text *text, struct text_layout layout, const struct trace *trace,
                     struct strbuf *out)
{
    *text = (struct trace_text){
        .listener = {print_call, print_signal, print_thread_began, print_thread_ended, print_loss},
        .layout = layout,
        .has_leader = layout.clock || layout.relative || layout.numbers || layout.instructions,
        .trace = trace,
        .out = out,
    };
}

void trace_text_finish(struct trace_text *text)
{
    end_open_line(text, " <detached ...>\n");
}
