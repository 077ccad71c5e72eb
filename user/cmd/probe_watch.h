/* `sonde probe` with watch: SPECs. */
#pragma once

#include "export/hit_report.h"
#include "run/run.h"

bool probe_has_watch(const struct breakpoint_set *set);

/* Takes its output and format from `shown`, and returns as run_observe() does. */
int probe_watch(struct run *run, const struct breakpoint_set *set, struct hit_report *shown);
