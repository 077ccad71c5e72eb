/* Stands between a trace and its printer, and adds each finished call to the sums of -c and -C. */
#pragma once

#include "export/syscall_sums.h"
#include "view/trace.h"

struct trace_summing {
    struct trace_listener listener;
    struct syscall_sums *sums;
    struct trace_listener *printer;
};

/* The printer always hears of losses, and of all else if `forwards_all`. */
void trace_summing_init(struct trace_summing *summing, struct syscall_sums *sums,
                        struct trace_listener *printer, bool forwards_all);
