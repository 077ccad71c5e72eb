/* `sonde report --counters`, and the counters that the page plots. */
#pragma once

#include "cmd/profile_input.h"
#include "export/counter_report.h"

/* Takes the value of --counters, which may be NULL. */
error_t counters_choose(const char *list, struct counter_layout *layout);

/* Returns the exit status. Logs. */
int counters_print(const struct store_input *store, const struct counter_layout *layout,
                   struct output *output);

/* Adds those of the profile's own range, if it was read from a store. Logs. */
int counters_load_beside(const struct store_input *store, struct profile *profile);
