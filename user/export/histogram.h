/* A latency histogram, as text or as the fields of a JSON object. */
#pragma once

#include "base/strbuf.h"
#include "sonde/breakpoint.h"

/* All zeroes is an empty one. */
struct histogram {
    uint64_t begun; /* also those whose end was not seen */
    struct call_totals timed;
    struct call_totals buckets[LATENCY_BUCKETS];
};

void histogram_add(struct histogram *histogram, const struct latency_record *record);
void histogram_print_text(struct strbuf *out, const struct histogram *histogram);
void histogram_print_json(struct strbuf *out, const struct histogram *histogram);
