/* The probe of watch:VARIABLE. It sends a write record and a raw stack for each write. */
#pragma once

#include "probe/probe.h"
#include "probe/watch_address.h"
#include "procs/processes.h"
#include "sonde/watchpoint.h"

struct watch_request {
    struct watch watches[WATCHPOINTS_MAX];
    size_t count;
    const struct condition *condition; /* on the new value; or NULL */
    bool wants_stacks;                 /* or else only their leaves */
};

/* The sink keeps `processes` up to date. The probe fills in the watches' values. */
struct probe *watchpoint_probe_new(struct watch_request *request, struct processes *processes);
