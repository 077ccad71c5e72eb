/* A window onto a list of lines, moved by the keys that every view shares. */
#pragma once

#include "tui/screen.h"

/* All zeroes is the start of a list. */
struct scroller {
    size_t selected, top;
    size_t left;   /* columns scrolled out of view */
    size_t height; /* these two as last drawn */
    size_t widest;
};

/* Returns whether the key is one of movement. */
bool scroller_move(struct scroller *scroller, int key, size_t count);
/* Before drawing: brings the selection into the list, and into a window of this height. */
void scroller_fit(struct scroller *scroller, size_t count, size_t height);
void scroller_draw_line(struct scroller *scroller, size_t row, enum screen_style style,
                        const char *text);
