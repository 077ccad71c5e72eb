#pragma once

#include "decode/selection.h"
#include "probe/probe.h"
#include "procs/processes.h"

/*
 * Sends a record for each selected call and signal, and for each thread's start and end. With
 * `announce`, a call that blocks also gets one while it is in flight. `selection` must outlive it.
 * If that asks for stacks, the sink begins with a namer, and `processes` is the namer's.
 */
struct probe *syscall_trace_new(const struct selection *selection, bool announce,
                                struct processes *processes);

/* Before the attach: has it write to another probe's ring, of the same size, and never read it. */
void syscall_trace_borrow_ring(struct probe *probe, int ring_fd);
/* The sink that the ring's owner drains into, which passes everything on to `next`. */
struct record_sink *syscall_trace_before(struct probe *probe, struct record_sink *next);
