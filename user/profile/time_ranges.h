/* The parts of a recording that --time asks for. */
#pragma once

#include "profile/profile.h"

/* Both ends belong to it. */
struct time_range {
    uint64_t start, end;
    bool is_share; /* the ends are billionths of the profile's span, not nanoseconds */
};

/* All zeroes is an empty one. */
struct time_ranges {
    ARRAY(struct time_range) list;
};

/* Adds ranges in perf's forms: "1.5,2.5 7,", "10%/2,10%/4" or "0%-10%,30%-40%". */
bool time_ranges_parse(struct time_ranges *ranges, const char *text);
/* Fills an empty `resolved` with the same in nanoseconds, sorted and disjoint. */
void time_ranges_resolve(struct time_ranges *resolved, const struct time_ranges *ranges,
                         struct time_range span);
bool time_ranges_overlap(const struct time_ranges *resolved, struct time_range range);
void time_ranges_free(struct time_ranges *ranges);

/* When a sample can have been taken: a moment with a timeline, and otherwise its slice. */
struct time_range profile_sample_time(const struct profile *profile,
                                      const struct profile_sample *sample);
/* From the first sample to the last. It ends at 0 if the profile has no times. */
struct time_range profile_time_span(const struct profile *profile);
