/* gprof's two listings, of a graph whose times are nanoseconds. */
#pragma once

#include "view/call_graph.h"

struct gprof_style {
    double seconds_per_sample;
    bool is_brief;
};

void gprof_write_flat(struct strbuf *out, const struct call_graph *graph, struct gprof_style style);
void gprof_write_graph(struct strbuf *out, const struct call_graph *graph,
                       struct gprof_style style);

/* The used functions by self time and then calls, as the flat profile has them. */
index_list gprof_flat_order(const struct call_graph *graph);
