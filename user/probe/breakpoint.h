/* The probe of `sonde probe`. It sends hits, or at its end their latencies: sonde/breakpoint.h. */
#pragma once

#include "probe/breakpoint_set.h"
#include "probe/probe.h"
#include "procs/processes.h"

/* `processes` is NULL unless stacks are wanted, and is then kept up to date by the sink. */
struct probe *breakpoint_probe_new(struct breakpoint_set *set, struct processes *processes);
