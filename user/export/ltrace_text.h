/* A trace of calls as ltrace's lines. */
#pragma once

#include "export/trace_text.h"
#include "view/traced_calls.h"

#define LTRACE_RESULT_COLUMN 50

struct ltrace_text {
    struct call_listener calls;
    struct trace_listener events;
    struct trace_text lines; /* which also prints syscalls and losses */
    struct traced_calls *view;
    unsigned indent_step;

    const struct traced_call *open_call; /* if the line that is open is a call's */
};

void ltrace_text_init(struct ltrace_text *text, struct text_layout layout,
                      struct traced_calls *view, struct strbuf *out);
