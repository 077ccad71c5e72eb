/* The host's counters, as the series that page/counters.js plots. */
#pragma once

#include "base/strbuf.h"

/* Adds a field to the page's data. Times count from `origin`, on the wall clock. */
void page_add_counters(struct strbuf *out, const struct strbuf *records, uint64_t origin);
