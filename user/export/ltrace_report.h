/* The sink of `sonde ltrace` without -c. */
#pragma once

#include "export/ltrace_json.h"
#include "export/ltrace_text.h"
#include "os/output.h"
#include "os/target.h"

struct ltrace_report_settings {
    struct output output;
    bool json;
    struct text_layout layout;
    unsigned indent_step;
    unsigned stack_frames; /* 0 for no stacks */
};

/* The last three must outlive it. */
struct record_sink *ltrace_report_new(const struct ltrace_report_settings *settings,
                                      const struct target *target,
                                      const struct selection *selection,
                                      const struct traced_functions *functions);
void ltrace_report_free(struct record_sink *sink);
