/* The history of the host's counters, as tables like sar's or as lines of JSON. */
#pragma once

#include "os/output.h"

struct counter_layout {
    unsigned groups; /* a bit for each enum counter_group_id */
    bool is_json;
};

/* `records` holds RECORD_COUNTERS only, each of which decodes. Logs. */
int counter_report_write(const struct strbuf *records, const struct counter_layout *layout,
                         struct output *output);
