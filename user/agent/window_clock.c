#include "agent/window_clock.h"

#include <stdlib.h>

#include "base/clock.h"

/* Slewing moves both clocks alike, so less than this is only the error of reading them. */
#define LEAST_STEP_NS ((int64_t)(10 * NS_PER_MS))
#define MOST_TRIES 8

struct clock_reading clock_reading_now(void)
{
    struct clock_reading reading;

    /* Being preempted between the two would look like a step. */
    for (int try = 0; try < MOST_TRIES; try++) {
        reading.now = clock_now_ns();
        reading.offset = (int64_t)(clock_read_ns(CLOCK_REALTIME) - reading.now);
        if (clock_now_ns() - reading.now < NS_PER_MS)
            break;
    }
    return reading;
}

void window_clock_start(struct window_clock *clock, uint64_t interval_ns, struct clock_reading now)
{
    *clock = (struct window_clock){interval_ns, now, now.now + interval_ns};
}

int64_t window_clock_cut(struct window_clock *clock, struct clock_reading now,
                         struct window *window)
{
    int64_t step = now.offset - clock->start.offset;

    if (llabs(step) < LEAST_STEP_NS)
        step = 0;
    clock->start.offset += step;
    window->start = clock->start.now + clock->start.offset;
    window->end = now.now + clock->start.offset;
    clock->start.now = now.now;

    /* It keeps to its schedule, unless it was held up for so long that a sliver would follow. */
    clock->due += clock->interval_ns;
    if (clock->due < now.now + clock->interval_ns / 2)
        clock->due = now.now + clock->interval_ns;
    return step;
}
