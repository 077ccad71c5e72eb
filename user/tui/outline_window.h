/* Draws the lines of an outline that surround its selection, and moves the selection. */
#pragma once

#include "tui/outline.h"
#include "tui/scroller.h"

/* All zeroes is the top of the table. */
struct outline_window {
    bool shows_amounts;
    size_t offset; /* of the selection from the window's first line */
    size_t widths[SORT_KEY_COUNT];
    struct scroller scroller; /* only for its height and for moving sideways */
};

/* Returns whether the key is one of movement. */
bool outline_window_move(struct outline_window *window, struct outline *outline, int key);
/* The columns' titles take the first of the rows. */
void outline_window_draw(struct outline_window *window, struct outline *outline, size_t first_row,
                         size_t height);
