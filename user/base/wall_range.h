/* Moments and periods on the wall clock, as people type and read them. */
#pragma once

#include <stdbool.h>

#include "base/strbuf.h"

/* In nanoseconds since 1970. The end is no part of it, and is UINT64_MAX if it is open. */
struct wall_range {
    uint64_t start, end;
};

/*
 * Each end is a moment such as "10m", "2h ago", "yesterday 03:10", "2026-12-24T03:15Z" or
 * "@1798082100", or NULL to leave it open. The end may also be "+10m". A time without a date is the
 * most recent one, unless the other end names a day. On failure `why` gets the cause and a remedy.
 */
bool wall_range_parse_ends(const char *start, const char *end, uint64_t now,
                           struct wall_range *range, struct strbuf *why);
/* "START..END", of which either may be empty, or a whole day such as "yesterday". */
bool wall_range_parse(const char *text, uint64_t now, struct wall_range *range, struct strbuf *why);

/* In local time, as "2026-12-24 03:10:00 +0100", with milliseconds if `is_precise`. */
void wall_time_add(struct strbuf *out, uint64_t ns, bool is_precise);
/* As "2026-12-24 03:10:00 to 03:20:00 +0100". One under a minute has milliseconds. */
void wall_range_add(struct strbuf *out, struct wall_range range);
/* As "0.400 s", "12.0 s", "10m 05s" or "2h 00m". */
void wall_length_add(struct strbuf *out, uint64_t ns);
