#pragma once

#include <stdint.h>

#include "base/macros.h"
#include "sonde/record.h"

/* `untimed` of the calls in `sum` have no part in its times. All of those in `more` have. */
static inline void totals_add(struct call_totals *sum, uint64_t untimed,
                              const struct call_totals *more)
{
    if (!more->calls)
        return;
    sum->min_ns = sum->calls > untimed ? LESSER(sum->min_ns, more->min_ns) : more->min_ns;
    sum->max_ns = GREATER(sum->max_ns, more->max_ns);
    sum->calls += more->calls;
    sum->errors += more->errors;
    sum->total_ns += more->total_ns;
}
