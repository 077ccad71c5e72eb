/* One row's samples, found far sooner than those of every row can be listed. */
#pragma once

#include "tui/zoom.h"

/* `rows` and `row` stand in for the originals wherever rows `with_samples` are needed. */
struct row_samples {
    struct function_rows rows;
    struct function_row row;
    size_t starts[2];
    ARRAY(uint32_t) found;
};

/* Fills a zeroed one, which must then stay in place. `rows` was built with this zoom. */
void row_samples_find(struct row_samples *samples, const struct function_rows *rows,
                      const struct function_row *row, struct zoom *zoom);
void row_samples_free(struct row_samples *samples);
