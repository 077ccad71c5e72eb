/* Uses CPU time by the thread's own clock, so that a busy or emulated machine changes little. */
#pragma once

#include <time.h>

static inline long thread_cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Inlined, so that the samples fall in the caller. */
static inline __attribute__((always_inline)) void count_to(int limit)
{
    for (volatile int i = 0; i < limit; i = i + 1) {
    }
}

static inline __attribute__((always_inline)) void burn(long ms)
{
    for (long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;)
        count_to(100000);
}
