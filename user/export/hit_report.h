/* The output of `sonde probe`: a line for each hit, or histograms at the end. */
#pragma once

#include "base/idmap.h"
#include "os/spool.h"
#include "probe/breakpoint_set.h"
#include "record/sink.h"
#include "view/frame_table.h"

struct hit_report {
    struct record_sink sink;
    const struct breakpoint_set *set;
    struct output output;
    bool json, has_stacks;

    struct spool *spool;
    struct strbuf text;
    uint64_t realtime_offset_ns;
    struct frame_table frames;
    struct idmap stacks;     /* by thread: the one that waits for its hit */
    struct idmap histograms; /* by their numbers */
    uint64_t hits, incomplete_stacks;
};

void hit_report_init(struct hit_report *report, const struct breakpoint_set *set);
void hit_report_free(struct hit_report *report);

/* Prints the set's places. Logs. */
int hit_report_list(struct hit_report *report);
