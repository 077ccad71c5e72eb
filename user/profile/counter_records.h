/* The host's counters as records: making and reading them. */
#pragma once

#include "base/strbuf.h"
#include "os/host_counters.h"

/* Busier devices of each scope keep their names, and the rest are summed. */
#define WINDOW_DEVICES 64

/*
 * Appends the record of a window, whose ends are on the wall clock. `last` is the reading from the
 * window's start, first made by host_counters_read(last, ""), and becomes that from its end.
 */
void counters_end_window(struct host_reading *last, uint64_t start, uint64_t end,
                         struct strbuf *records);

void counters_append(struct strbuf *records, const struct counter_set *set);

/* Fills an empty set from a checked RECORD_COUNTERS. Fails with -EBADMSG. */
int counters_decode(const struct record_header *header, struct counter_set *set);

/* Fills an empty set from the record at `*at`, which is known to decode, and steps over it. */
void counters_next(const struct strbuf *records, size_t *at, struct counter_set *set);
