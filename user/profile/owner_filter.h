/* Chooses samples by their process, cgroup, unit and container. */
#pragma once

#include "profile/profile.h"

/* All zeroes keeps everything. An owner must pass each kind of test, by any one of its entries. */
struct owner_filter {
    struct interner processes, cgroups, units, containers; /* as typed */
};

/* Fills `is_kept` for each `owner` that a sample can have, which includes 0. Logs. */
int owner_filter_mark(const struct owner_filter *filter, const struct profile *profile,
                      bool *is_kept);
void owner_filter_free(struct owner_filter *filter);
