#pragma once

#include "decode/scalars.h"

extern const struct type type_timespec, type_timeval;
extern const struct type type_clock;
extern const struct type type_ticks; /* a clock_t, with its seconds in a comment */

/* Adds a comment with the local date and time; `digits` is 0, 6 or 9, for the fraction. */
void comment_date(struct call *call, int64_t seconds, uint64_t fraction, int digits);

extern const struct type type_timer_flags;
extern const struct type type_sigevent;
