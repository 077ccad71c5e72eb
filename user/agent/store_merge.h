/* Sums neighbouring windows into one. */
#pragma once

#include "agent/store_track.h"

/* All zeroes is an empty one. */
struct store_merge {
    struct store_window_file file;
    struct interner symbol_files;
    struct store_track tracks[STORE_SECTIONS];
    unsigned sections; /* a bit for each that any window had */
};

/* Takes whole files, oldest first. After a failure the merge is of no use. */
int store_merge_add(struct store_merge *merge, const struct store_window_file *window);
/* Completes `file`. */
int store_merge_finish(struct store_merge *merge);
void store_merge_free(struct store_merge *merge);
