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
