/* An annotation in the layout of `perf annotate --stdio`, or as lines of JSON. */
#pragma once

#include "view/annotation.h"

struct annotation_layout {
    enum {
        SHOW_PERCENT,
        SHOW_SAMPLES,
        SHOW_PERIOD, /* the profile's own unit */
    } figure;
    enum {
        CALLEES_IF_NEEDED,
        CALLEES_ALWAYS,
        CALLEES_NEVER,
    } callees;
    bool is_global; /* shares are of the profile, not of the function */
    bool with_lines;
    bool full_paths;
};

void annotation_print_text(const struct annotation *annotation, const struct profile *profile,
                           const struct annotation_layout *layout, struct strbuf *out);
void annotation_print_json(const struct annotation *annotation, const struct profile *profile,
                           struct strbuf *out);
