#include "export/trace_json.h"

#include <sys/wait.h>

#include "arch/syscalls.h"
#include "base/cleanup.h"
#include "decode/errors.h"
#include "decode/family/signal_types.h"
#include "emit/json.h"
#include "export/stack_print.h"
#include "record/loss.h"

static struct trace_json *json_of(struct trace_listener *listener)
{
    return CONTAINER_OF(listener, struct trace_json, listener);
}

struct strbuf *trace_json_begin(struct trace_json *json, const char *type,
                                const struct record_header *header)
{
    json_begin(json->out, type);
    json_time(json->out, "time", header->time + json->trace->realtime_offset_ns);
    json_unsigned(json->out, "pid", header->pid);
    json_unsigned(json->out, "tid", header->tid);
    return json->out;
}

void trace_json_flag(struct strbuf *out, const char *key, bool is_set)
{
    if (!is_set)
        return;
    json_key(out, key);
    strbuf_add_string(out, "true");
}

/* What the text shows for the result, where that says more than the number. */
static void add_result_text(struct trace_json *json, struct call *call)
{
    CLEANUP(strbuf_free) struct strbuf text = {};

    emitter_begin(&call->emitter, &text, (struct emit_style){.constants = json->style.constants});
    syscall_describe_result(call);
    if (strspn(strbuf_string(&text), "0123456789") < text.length)
        json_string(json->out, "ret_text", text.data);
}

static void add_result(struct trace_json *json, struct call *call)
{
    struct strbuf *out = json->out;
    int error = call->returned && call->failed ? (int)-call->result : 0;
    AUTO_FREE char *number = error && !error_name(error) ? alloc_printf("%d", error) : NULL;

    if (!call->returned || error_restarts(error))
        json_string(out, "ret", NULL);
    else
        json_signed(out, "ret", error ? -1 : call->result);
    json_string(out, "error", number ?: error_name(error));
    json_unsigned(out, "duration_ns", call->record->duration_ns);
    if (!call->failed && call->row->result)
        add_result_text(json, call);
}

static void end_with_stack(struct trace_json *json)
{
    if (json->trace->shows_stack)
        stack_print_json(json->out, &json->trace->frames, json->trace->stack);
    json_end(json->out);
}

static void print_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    struct trace_json *json = json_of(listener);
    bool finished = call->record->header.kind == RECORD_SYSCALL;
    struct strbuf *out =
        trace_json_begin(json, finished ? "syscall" : "blocked", &call->record->header);

    strbuf_add_string(out, ",\"name\":\"");
    syscall_add_shown_name(out, call);
    strbuf_add_string(out, "\",\"args\":[");
    emitter_begin(&call->emitter, out, json->style);
    syscall_describe_arguments(call);
    emitter_end(&call->emitter);
    strbuf_add_char(out, ']');
    trace_json_flag(out, "truncated", call->emitter.cut);
    trace_json_flag(out, "unreadable", call->missed_memory);
    if (finished)
        add_result(json, call);
    if (call->abi != ABI_NATIVE)
        json_string(out, "abi", arch_abi_names[call->abi]);
    end_with_stack(json);
}

static void print_signal(struct trace_listener *listener, struct call *call,
                         const struct signal_record *signal)
{
    struct trace_json *json = json_of(listener);
    struct strbuf *out = trace_json_begin(json, "signal", &signal->header);

    json_string(out, "name", signal_name(signal->info[0]));
    json_key(out, "info");
    emitter_begin(&call->emitter, out, json->style);
    describe_value(
        call, &(struct value){&type_siginfo, .bytes = signal->info, .size = sizeof(signal->info)});
    trace_json_flag(out, "stops", signal->header.flags & SIGNAL_STOPS);
    end_with_stack(json);
}

static void print_thread_ended(struct trace_listener *listener, const struct thread_record *thread)
{
    bool superseded = thread->header.flags & THREAD_SUPERSEDED;
    struct strbuf *out =
        trace_json_begin(json_of(listener), superseded ? "superseded" : "exit", &thread->header);
    int status = (int)thread->wait_status;

    if (superseded)
        json_unsigned(out, "by_tid", thread->other_tid);
    else if (WIFSIGNALED(status))
        json_string(out, "signal", signal_name(WTERMSIG(status)));
    else
        json_unsigned(out, "status", WEXITSTATUS(status));
    trace_json_flag(out, "core_dumped", WCOREDUMP(status));
    json_end(out);
}

static void print_loss(struct trace_listener *listener, const struct lost_record *loss)
{
    if (loss->count)
        json_lost(json_of(listener)->out, loss->count, loss_describe(loss->reason)->key);
}

void trace_json_init(struct trace_json *json, struct emit_style style, const struct trace *trace,
                     struct strbuf *out)
{
    *json = (struct trace_json){
        {print_call, print_signal, NULL, print_thread_ended, print_loss}, style, trace, out};
    json->style.json = true;
}
