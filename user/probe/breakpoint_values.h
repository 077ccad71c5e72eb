/* Works out what each breakpoint reads: its arguments, the printed variables and the tested one. */
#pragma once

#include "probe/breakpoint_set.h"

/* For breakpoints that are all in one file. Logs. */
int breakpoint_find_values(struct breakpoint_set *set, const struct searched_file *file,
                           struct breakpoint *const *breakpoints, size_t count);

/* Whether all that it reads is in the registers that carry arguments. */
bool breakpoint_reads_only_arguments(const struct breakpoint *breakpoint);
