/* Says when a window is due, and where it lies on a wall clock that may be set at any time. */
#pragma once

#include <stdbool.h>

#include "agent/window.h"

struct clock_reading {
    uint64_t now;   /* CLOCK_MONOTONIC */
    int64_t offset; /* of the wall clock from that */
};

struct window_clock {
    uint64_t interval_ns;
    struct clock_reading start; /* of the open window */
    uint64_t due;
};

struct clock_reading clock_reading_now(void);

void window_clock_start(struct window_clock *clock, uint64_t interval_ns, struct clock_reading now);

/*
 * Sets the window's range, and begins the next. It begins where the last one ended, unless the wall
 * clock has stepped: then it keeps its true length, in the new time. Returns the step, or 0.
 */
int64_t window_clock_cut(struct window_clock *clock, struct clock_reading now,
                         struct window *window);
