/* The sink of `sonde strace`: a trace, its summary table, or both, on one output. */
#pragma once

#include "export/trace_text.h"
#include "os/output.h"

struct strace_report_settings {
    struct output output;
    struct text_layout layout;
    bool trace;
    bool summary;
    bool launched; /* there is a thread that no record announces */
};

/* `selection` must outlive it. */
struct record_sink *strace_report_new(const struct strace_report_settings *settings,
                                      const struct selection *selection);
void strace_report_free(struct record_sink *sink);
