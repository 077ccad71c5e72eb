/* Gathers named stacks and arcs, and at the end prints what `sonde calls` was asked for. */
#pragma once

#include "os/output.h"
#include "record/sink.h"
#include "view/call_graph.h"

enum calls_format {
    CALLS_TEXT,
    CALLS_JSON,
    CALLS_CALLGRIND,
};

struct calls_report {
    struct record_sink sink;
    struct output output;
    unsigned format;
    bool wants_flat, wants_graph; /* neither stands for both */
    bool is_brief;
    graph_rules rules;

    struct profile profile;
    counted_arcs arcs;
    struct strbuf text;
};

void calls_report_init(struct calls_report *report);
void calls_report_free(struct calls_report *report);
