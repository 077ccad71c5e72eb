#include "export/trace_text.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "decode/family/signal_types.h"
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

static void interrupt_open_line(struct trace_text *text)
{
    end_open_line(text, " <unfinished ...>\n");
}

static void add_tid(struct trace_text *text, uint32_t tid)
{
    struct strbuf *out = text->out;

    if (text->layout.tid_prefix == TID_ALWAYS) {
        size_t start = out->length;

        strbuf_add_unsigned(out, tid);
        strbuf_add_repeated(out, ' ', 6 - LESSER(out->length - start, 5));
    } else if (text->layout.tid_prefix == TID_IF_SEVERAL && text->threads > 1) {
        strbuf_add_string(out, "[pid ");
        strbuf_add_padded(out, tid, 5, ' ');
        strbuf_add_string(out, "] ");
    }
}

/* Returns where the line starts. */
static size_t begin_line(struct trace_text *text, const struct record_header *header)
{
    interrupt_open_line(text);

    size_t start = text->out->length;
    add_tid(text, header->tid);
    return start;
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

static void add_result(struct trace_text *text, struct call *call, size_t columns)
{
    struct strbuf *out = text->out;

    strbuf_add_char(out, ')');
    columns++;
    strbuf_add_repeated(out, ' ', GREATER(text->layout.result_column, columns + 1) - columns);
    strbuf_add_string(out, "= ");
    emitter_begin(&call->emitter, out, text->layout.values);
    syscall_describe_result(call);
    strbuf_add_char(out, '\n');
}

static void print_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    struct trace_text *text = text_of(listener);
    const struct syscall_record *record = call->record;
    struct strbuf *out = text->out;
    size_t start;

    if (resumed && text->open_tid == record->header.tid) {
        /* The start of the line has been written out, so this may wrap below zero and back. */
        start = out->length - text->open_columns;
        text->open_tid = 0;
    } else {
        start = begin_line(text, &record->header);
        if (resumed)
            strbuf_add_string(out, "<... ");
        syscall_add_name(out, record);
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
}

static void print_signal(struct trace_listener *listener, struct call *call,
                         const struct signal_record *signal)
{
    struct trace_text *text = text_of(listener);
    struct value info = {&type_siginfo, .bytes = signal->info, .size = sizeof(signal->info)};

    begin_line(text, &signal->header);
    strbuf_printf(text->out, "--- %s ", signal_name(signal->info[0]));
    emitter_begin(&call->emitter, text->out, text->layout.values);
    describe_value(call, &info);
    strbuf_add_string(text->out, " ---\n");
    if (signal->header.flags & SIGNAL_STOPS) {
        begin_line(text, &signal->header);
        strbuf_printf(text->out, "--- stopped by %s ---\n", signal_name(signal->info[0]));
    }
}

static void print_thread_began(struct trace_listener *listener, const struct thread_record *thread)
{
    struct trace_text *text = text_of(listener);

    text->threads++;
    if (text->layout.quiet_attach || !thread->other_tid)
        return;
    /* strace breaks into the open line here. A line of its own is easier to read and to parse. */
    interrupt_open_line(text);
    strbuf_printf(text->out, "sonde: Process %" PRIu32 " attached\n", thread->header.tid);
}

static void print_thread_ended(struct trace_listener *listener, const struct thread_record *thread)
{
    struct trace_text *text = text_of(listener);
    struct strbuf *out = text->out;
    int status = (int)thread->wait_status;
    bool superseded = thread->header.flags & THREAD_SUPERSEDED;

    if (superseded && text->open_tid == thread->other_tid) {
        strbuf_printf(out, " <pid changed to %" PRIu32 " ...>\n", thread->header.tid);
        text->open_tid = 0;
    }
    text->threads -= superseded && text->threads;
    begin_line(text, &thread->header);
    text->threads -= !superseded && text->threads;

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
    interrupt_open_line(text);
    strbuf_printf(text->out, "--- lost %llu %s: %s ---\n", loss->count, words->what, words->why);
}

void trace_text_init(struct trace_text *text, struct text_layout layout, const struct trace *trace,
                     struct strbuf *out, size_t threads)
{
    *text = (struct trace_text){
        {print_call, print_signal, print_thread_began, print_thread_ended, print_loss},
        layout,
        trace,
        out,
        threads,
    };
}

void trace_text_finish(struct trace_text *text)
{
    end_open_line(text, " <detached ...>\n");
}
