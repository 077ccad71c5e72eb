/* A syscall trace as one JSON object on each line. */
#pragma once

#include "view/trace.h"

struct trace_json {
    struct trace_listener listener;
    struct emit_style style;
    const struct trace *trace;
    struct strbuf *out;
};

void trace_json_init(struct trace_json *json, struct emit_style style, const struct trace *trace,
                     struct strbuf *out);
