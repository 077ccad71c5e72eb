/* `sonde probe --list`, which reads files and runs nothing. */
#pragma once

#include "export/hit_report.h"
#include "os/target.h"

/* Logs. */
int probe_list(struct target *target, struct breakpoint_set *set, struct hit_report *report);
