/* A syscall trace as text, in a file for each thread: PREFIX.TID. */
#pragma once

#include "export/trace_text.h"
#include "os/output.h"

struct trace_files {
    struct trace_listener listener;
    struct output pattern; /* its path is the prefix */
    struct text_layout layout;
    const struct trace *trace;

    struct idmap files;
    struct idmap started; /* every tid that has a file, so that a reused one appends */
    int error;
};

void trace_files_init(struct trace_files *files, struct output pattern, struct text_layout layout,
                      const struct trace *trace);

/* These return the first error of any file, already logged. The second also ends open lines. */
int trace_files_flush(struct trace_files *files);
int trace_files_finish(struct trace_files *files);
