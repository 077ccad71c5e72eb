/*
 * Runs the probes of the chosen tracks as one, and gathers what they see into windows:
 *
 *     collector = collector_new(&settings);
 *     run_observe(run, collector_probe(collector, &run->target), sink);
 *     collector_free(collector);
 *
 * The sink calls collector_end_window() from its `flush` when a window is due, and from its
 * `finish`. It is sent only copies of the lost and cost records: the stacks go into the window.
 * One slice record tells it when the last window ends, since `finish` comes after the teardown.
 */
#pragma once

#include "agent/window.h"
#include "probe/sample.h"

#define TRACK_BIT(track) (1U << (track))

struct collect_settings {
    unsigned tracks; /* TRACK_BIT() of any of TRACK_CPU, TRACK_OFF_CPU and TRACK_SYSCALLS */
    struct sample_settings sampling; /* its `unwind` serves blocked time too */
    size_t syscall_sums;             /* that the kernel can hold at once; 0 for the default */
};

struct collector;

struct collector *collector_new(const struct collect_settings *settings);
/* After the probe has been destroyed. */
void collector_free(struct collector *collector);

/* Of the open window, on the monotonic clock. */
uint64_t collector_window_start(const struct collector *collector);
size_t collector_window_bytes(const struct collector *collector);
uint64_t collector_reused_pids(const struct collector *collector);

/* Once. The caller destroys it, as run_observe() does. */
struct probe *collector_probe(struct collector *collector, const struct target *target);

/*
 * Ends the window of every track at one moment, which begins the next, and appends to the window's
 * chosen tracks. Each gets a clock record, a sampling record, a values record unless it is
 * TRACK_CPU, definitions, stacks with owners, losses, and one slice that spans the window. The
 * window's `start` and `end` are the caller's to set. Logs.
 */
int collector_end_window(struct collector *collector, struct window *window);
