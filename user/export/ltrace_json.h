/* A trace of calls as one JSON object on each line. */
#pragma once

#include "export/trace_json.h"
#include "view/traced_calls.h"

struct ltrace_json {
    struct call_listener calls;
    struct trace_json events;
    struct traced_calls *view;
};

void ltrace_json_init(struct ltrace_json *json, struct traced_calls *view, struct strbuf *out);
