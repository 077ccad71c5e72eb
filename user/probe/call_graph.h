#pragma once

#include "probe/probe.h"
#include "sites/entries.h"

/* Empty lists stand for the program, all of its functions, and none. */
struct function_choice {
    glob_list modules;
    glob_list included;
    glob_list excluded;
};

/*
 * Counts the entries of functions. It sends a RECORD_RAW_ARC soon after each arc's first call, and
 * the RECORD_ARC_CALLS when it stops. The choice must last as long as the probe.
 */
struct probe *call_graph_probe_new(const struct function_choice *choice);
