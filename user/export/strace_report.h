/* The sink of `sonde strace`: a trace, its summary, or both. */
#pragma once

#include "export/syscall_table.h"
#include "export/trace_text.h"
#include "os/output.h"
#include "os/target.h"

struct strace_report_settings {
    struct output output;
    const struct target *target;
    bool json;

    bool trace;
    struct text_layout layout;
    bool file_for_each_thread;

    bool summary;
    struct syscall_table table;
    bool per_process;
    uint64_t interval_ns;
};

/* `selection` and the settings' target must outlive it. */
struct record_sink *strace_report_new(const struct strace_report_settings *settings,
                                      const struct selection *selection);
void strace_report_free(struct record_sink *sink);
