#include "export/ltrace_json.h"

#include "emit/json.h"
#include "export/stack_print.h"

static struct ltrace_json *json_of(struct call_listener *listener)
{
    return CONTAINER_OF(listener, struct ltrace_json, calls);
}

static struct record_header start_of(const struct traced_call *call,
                                     const struct return_record *end)
{
    const struct call_record *record = traced_call_record(call);
    struct record_header header = record ? record->header : end->header;

    if (!record)
        header.time -= end->duration_ns;
    return header;
}

static struct strbuf *begin_call(struct ltrace_json *json, const char *type,
                                 const struct traced_call *call, struct record_header header,
                                 const struct library_call *values)
{
    const struct call_record *record = traced_call_record(call);
    struct strbuf *out = trace_json_begin(&json->events, type, &header);
    json_string(out, "name", call->function->name);
    json_string(out, call->function->is_entry ? "module" : "caller", call->function->binary);
    json_unsigned(out, "depth", call->depth);
    json_key(out, "args");
    strbuf_add_string(out, record ? "[" : "null");
    if (record) {
        library_call_arguments(values, out);
        strbuf_add_char(out, ']');
        trace_json_flag(out, "unreadable", record->header.flags & CALL_CAPTURES_DROPPED);
    }
    return out;
}

static void end_call(struct strbuf *out, const struct traced_call *call)
{
    strbuf_add(out, call->stack.data, call->stack.length);
    json_end(out);
}

static void print_began(struct call_listener *listener, struct traced_call *call)
{
    struct ltrace_json *json = json_of(listener);
    struct library_call values = traced_call_values(json->view, call, NULL);
    const struct call_record *record = (const void *)call->record.data;

    values.emit.json = true;
    end_call(begin_call(json, "unfinished", call, record->header, &values), call);
}

static void print_ended(struct call_listener *listener, struct traced_call *call,
                        const struct return_record *end, bool resumed)
{
    struct ltrace_json *json = json_of(listener);
    struct library_call values = traced_call_values(json->view, call, end);

    values.emit.json = true;

    struct strbuf *out = begin_call(json, "call", call, start_of(call, end), &values);
    if (values.returned) {
        json_key(out, "ret");
        library_call_result(&values, out);
        /* errno is the thread's own variable, which no probe reads. */
        json_string(out, "error",
                    prototype_failed(values.prototype, values.result) ? "unknown" : NULL);
        json_unsigned(out, "duration_ns", end->duration_ns);
    } else {
        strbuf_add_string(out, ",\"ret\":null,\"error\":null,\"duration_ns\":null");
        trace_json_flag(out, "return_unseen", true);
    }
    end_call(out, call);
}

static void print_new_program(struct call_listener *listener, const struct record_header *record)
{
    json_end(trace_json_begin(&json_of(listener)->events, "exec", record));
}

static void keep_stack(struct call_listener *listener, struct traced_call *call,
                       const struct stack_record *stack)
{
    stack_print_json(&call->stack, &json_of(listener)->view->trace->frames, stack);
}

void ltrace_json_init(struct ltrace_json *json, struct traced_calls *view, struct strbuf *out)
{
    json->calls = (struct call_listener){print_began, print_ended, print_new_program, keep_stack};
    json->view = view;
    trace_json_init(&json->events, (struct emit_style){}, view->trace, out);
}
