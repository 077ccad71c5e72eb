/*
 * Stores windows on a thread of its own, so that no disk holds up the probes. Windows that fail, or
 * that find too many waiting, are counted as a loss in the next one that is stored.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "agent/store.h"

#define WRITER_MAX_WINDOWS 64
#define WRITER_MAX_BYTES (8 << 20)

struct window_writer {
    /* Called on the writer's thread. Returns 0 if the window is in the store. */
    int (*write)(struct window_writer *writer, const struct window *window);

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct waiting_window {
        struct window window;
        uint64_t dropped_before;
    } waiting[WRITER_MAX_WINDOWS];
    size_t first, count, bytes;
    uint64_t dropped_lately; /* since the last window that found room */
    uint64_t dropped;        /* in all */
    uint64_t untold;         /* lost, and not yet counted in a stored window; the thread's own */
    bool is_running, is_ending, is_behind;
};

#define WINDOW_WRITER(function)                                                                    \
    {                                                                                              \
        function, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER           \
    }

/* Logs. */
int window_writer_start(struct window_writer *writer);
/* Takes the window's contents, and never waits for the disk. Logs the first of a run of drops. */
void window_writer_add(struct window_writer *writer, struct window *window);
/* How many windows have found no room to wait. Any thread may ask. */
uint64_t window_writer_dropped(struct window_writer *writer);
/* Waits for the disk. Returns how many lost windows no stored one tells of. */
uint64_t window_writer_stop(struct window_writer *writer);
