/* A syscall trace as strace's lines. */
#pragma once

#include "view/trace.h"

#define DEFAULT_RESULT_COLUMN 40

enum tid_prefix {
    TID_IF_SEVERAL, /* "[pid  1234] " while more than one thread is traced */
    TID_ALWAYS,     /* "1234  " */
    TID_NEVER,
};

struct text_layout {
    struct emit_style values;
    enum tid_prefix tid_prefix;
    unsigned result_column;
    bool quiet_attach;
};

struct trace_text {
    struct trace_listener listener;
    struct text_layout layout;
    const struct trace *trace;
    struct strbuf *out;

    size_t threads;
    /* The thread whose line stops short in a call in flight, or 0, and that line's length. */
    uint32_t open_tid;
    size_t open_columns;
};

/* `threads` counts those that no record will announce: the launched command's. */
void trace_text_init(struct trace_text *text, struct text_layout layout, const struct trace *trace,
                     struct strbuf *out, size_t threads);

/* Ends a line that is still open. */
void trace_text_finish(struct trace_text *text);
