#pragma once

#include "base/macros.h"
#include "sonde/record.h"

/* Adds the sums of calls that were all timed. */
static inline void totals_add(struct call_totals *sum, const struct call_totals *more)
{
    if (!more->calls)
        return;
    sum->min_ns = sum->calls ? LESSER(sum->min_ns, more->min_ns) : more->min_ns;
    sum->max_ns = GREATER(sum->max_ns, more->max_ns);
    sum->calls += more->calls;
    sum->errors += more->errors;
    sum->total_ns += more->total_ns;
}
