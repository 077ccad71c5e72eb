/* Drops the samples that a user did not ask for, so that every view and format sees the same. */
#pragma once

#include <regex.h>

#include "profile/owner_filter.h"
#include "profile/time_ranges.h"

struct id_range {
    uint32_t first, last;
};

typedef ARRAY(struct id_range) id_ranges;
typedef ARRAY(regex_t *) name_patterns;

/* All zeroes keeps everything. A sample must pass each kind of test, by any one of its entries. */
struct profile_filter {
    struct interner comms, dsos, symbols; /* names, without their terminators */
    struct owner_filter owners;
    id_ranges pids, tids, cpus;
    struct time_ranges times;
    name_patterns focus, ignore; /* of the names anywhere in a stack */
    bool hides_unresolved;

    /*
     * `dsos`, `symbols` and `hides_unresolved` test a sample's leaf. With this they test every
     * frame and hide those that fail, for a table that counts a function's callees toward it.
     */
    bool tests_every_frame;
    bool is_relative;          /* shares are of what is kept */
    struct strbuf description; /* the flags, as typed; empty if there is no test */
};

/* Call it once, on a finished profile. It corrects the totals and fills in `selection`. Logs. */
int profile_filter_apply(const struct profile_filter *filter, struct profile *profile);
/* Whether it tests only the names and the owners of threads. */
bool profile_filter_suits_tallies(const struct profile_filter *filter);
void profile_filter_free(struct profile_filter *filter);

/* What a table's shares are of. */
static inline uint64_t profile_base_weight(const struct profile *profile)
{
    return profile->totals.weight + profile->selection.hidden_weight;
}
