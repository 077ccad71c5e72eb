/* The text of a perf-PID.map: a line "START SIZE NAME" for each piece of code, in hexadecimal. */
#pragma once

#include "base/cursor.h"

struct perf_map_line {
    uint64_t start, size;
    const char *name; /* in the text, not terminated; NULL for no line */
    size_t name_length;
};

struct perf_map_faults {
    uint64_t malformed_lines;
    bool is_cut; /* the last line has no end, and was not used */
};

/* For each of the sorted addresses, finds the last line that covers it. */
struct perf_map_faults perf_map_search(struct cursor text, const uint64_t *addresses, size_t count,
                                       struct perf_map_line *found);
