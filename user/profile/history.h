/* The part of an agent's store that a profile was read from. */
#pragma once

#include "base/array.h"
#include "base/wall_range.h"

struct profile_history {
    const char *store; /* its path, not yet escaped; NULL if the profile is from a file */
    const char *track;
    struct wall_range asked;
    struct wall_range span; /* from the first window that was read to the last */
    uint64_t covered_ns;    /* the windows' lengths, summed */
    uint64_t longest_ns;    /* of one window */
    uint64_t windows, damaged_windows, damaged_symbol_files;
    bool has_overlap;              /* the clock stepped back */
    bool has_mixed_sampling;       /* the event or the frequency changed */
    ARRAY(struct wall_range) gaps; /* inside `span`, in order */
};
