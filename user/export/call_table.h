/* Function summaries as ltrace's table, or as JSON lines. */
#pragma once

#include "os/output.h"
#include "record/sink.h"
#include "view/call_summary.h"

/* A sink that prints when it finishes. */
struct call_table {
    struct record_sink sink;
    struct output output;
    bool json;
    bool demangle;
    bool percentiles; /* in the table; JSON always has them */

    struct call_summary summary;
    struct call_summary untimed;   /* without the functions that never return, so have no time */
    struct call_summary demangled; /* the calls under each demangled name */
    struct strbuf text;
};

/* Set the output and the flags before the run. */
void call_table_init(struct call_table *table);
void call_table_free(struct call_table *table);
