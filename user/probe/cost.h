/*
 * What the probes have cost the target. A part that adds time to it registers a source here, so a
 * command that is built from such parts is metered with no code of its own.
 */
#pragma once

#include <stdint.h>

#include "base/strbuf.h"
#include "probe/unit_cost.h"

/* Since the attach. */
struct cost_sums {
    uint64_t events[COST_UNIT_COUNT];
    uint64_t timed_ns; /* by the programs themselves */
};

struct cost_source {
    void (*add)(struct cost_source *source, struct cost_sums *sums);
    /* May be NULL. Appends how to make it cheaper, as a clause that begins with "; ". */
    void (*advise)(struct cost_source *source, struct strbuf *out);
    struct cost_source *next;
};

void cost_source_register(struct cost_source *source);
/* Also takes one that was never registered. */
void cost_source_remove(struct cost_source *source);

void cost_add_all(struct cost_sums *sums);
void cost_advise_all(struct strbuf *out);
