/* A syscall trace as one JSON object on each line. */
#pragma once

#include "view/trace.h"

struct trace_json {
    struct trace_listener listener;
    struct emit_style style;
    const struct trace *trace;
    struct strbuf *out;
};

/* Opens an object with the type, time and ids that every event has. Returns the output. */
struct strbuf *trace_json_begin(struct trace_json *json, const char *type,
                                const struct record_header *header);
/* Adds "key":true, or nothing. */
void trace_json_flag(struct strbuf *out, const char *key, bool is_set);

void trace_json_init(struct trace_json *json, struct emit_style style, const struct trace *trace,
                     struct strbuf *out);
