#pragma once

#include "decode/selection.h"
#include "decode/traced_function.h"
#include "probe/probe.h"
#include "procs/processes.h"
#include "sites/call_filter.h"

/* All that it points to must outlive the probe. */
struct call_trace_request {
    struct call_filters *filters;
    struct traced_functions *functions; /* the probe adds each before it can be called */
    const struct selection *selection;  /* its signals and least duration apply to calls too */
    bool syscalls;
    bool return_addresses;
    struct processes *processes; /* for stacks: those of the namer that the sink begins with */
};

/* Sends a record for each call and return, signal and exec, and each thread's start and end. */
struct probe *call_trace_new(const struct call_trace_request *request);
