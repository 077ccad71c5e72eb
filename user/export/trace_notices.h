/* strace's "Process N attached" and "detached" on standard error, for targets named with -p. */
#pragma once

#include "os/target.h"
#include "view/trace.h"

void trace_notice_attach(const struct target *target);
/* For a trace that goes to a file. On standard error, this line is part of the trace's text. */
void trace_notice_thread(const struct thread_record *began);
/* Names each thread that is still running. */
void trace_notice_detach(const struct target *target, const struct trace *trace);

/* Counts the stacks that were shown incomplete, if any were. */
void trace_notice_stacks(const struct trace *trace);
