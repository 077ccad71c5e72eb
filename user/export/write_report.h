/* Prints the writes that watchpoints see, as lines or as JSON. It stands behind a namer. */
#pragma once

#include "base/idmap.h"
#include "os/output.h"
#include "probe/watchpoint.h"
#include "view/frame_table.h"

struct write_report {
    struct record_sink sink;
    const struct watch_request *request;
    struct output *output;
    bool json;

    struct frame_table frames;
    struct idmap waiting; /* each thread's write, until its stack comes */
    uint64_t clock_offset;
    struct strbuf out;
};

void write_report_init(struct write_report *report, const struct watch_request *request,
                       struct output *output, bool json);
void write_report_free(struct write_report *report);
