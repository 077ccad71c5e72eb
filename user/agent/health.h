/* The agent's own health, as a file for node_exporter's textfile collector. */
#pragma once

#include "agent/push.h"
#include "agent/store.h"
#include "sonde/record.h"

struct track_health {
    bool is_collected;
    uint64_t samples, complete;
};

/* All zeroes is one without a file, on which every function does nothing. */
struct health {
    const char *path;
    uint64_t started_ns, last_window_ns; /* on the wall clock */
    uint64_t windows;
    struct track_health tracks[TRACK_COUNTERS];
    _Atomic uint64_t lost[LOSS_REASON_COUNT];
    bool is_failing;

    /* The caller keeps these up to date. */
    _Atomic uint64_t bpf_ns; /* since the start; any thread may set it */
    _Atomic uint64_t reused_pids;
    struct store_stats store;
    struct push_counts push;
    pid_t push_pid; /* or 0 */
};

/* Writes the file for the first time, so that a bad path stops the agent. It may be NULL. Logs. */
int health_start(struct health *health, const char *path);

/* Takes any record, and counts the losses. Any thread may call it. */
void health_count(struct health *health, const struct record_header *record);

/* Replaces the file. Logs the first of a run of failures, and carries on. */
void health_write(struct health *health);

/* Counts a window, and writes. */
void health_end_window(struct health *health, const struct window *window);
