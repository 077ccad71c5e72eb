/* Times as text, with `digits` (0 to 9) after the point. */
#pragma once

#include "base/strbuf.h"

#define MICROSECOND_DIGITS 6
#define NANOSECOND_DIGITS 9

/* The whole seconds are padded with spaces to `width`. */
void time_add_seconds(struct strbuf *out, uint64_t ns, unsigned width, unsigned digits);
/* Local time, as 15:04:05. */
void time_add_of_day(struct strbuf *out, uint64_t realtime_ns, unsigned digits);
