/* Uses CPU time by the thread's own clock, so that a busy or emulated machine changes little. */
#pragma once

#include <time.h>

static inline long thread_cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Macros, so that the samples fall in the caller, with no inlined frame. */
#define count_to(limit)                                                                            \
    do {                                                                                           \
        for (volatile int counted = 0; counted < (limit); counted = counted + 1) {                 \
        }                                                                                          \
    } while (0)

#define burn(ms)                                                                                   \
    for (long burn_end = thread_cpu_ms() + (ms); thread_cpu_ms() < burn_end;)                      \
    count_to(100000)
