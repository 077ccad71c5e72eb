/* The agent's store, as its one writer sees it. docs/store-format.md describes what is on disk. */
#pragma once

#include "agent/window.h"

#define STORE_DEFAULT_PATH "/var/lib/sonde"

struct store_options {
    const char *path;             /* made if its parent exists */
    uint64_t retain_ns, max_size; /* 0 is no limit */
    /* Stands in for the time since boot, by which windows age. NULL except in tests. */
    uint64_t (*uptime_ns)(void);
};

struct store_stats {
    uint64_t bytes, windows; /* that it holds now */
    uint64_t last_sequence;  /* of the newest window. The first ever is 1. */
    /* Since it was opened: */
    uint64_t unwritten; /* windows that an append lost */
    uint64_t damaged;   /* window and symbol files */
    uint64_t evicted;   /* windows removed before their time, because the disk was full */
    uint64_t merges;
};

struct store;

/* Takes the store's lock, or fails with -EBUSY. Logs. */
int store_open(struct store **opened, const struct store_options *options);

/*
 * Adds a window, removes what is past the limits, and takes one short step of merging. A failure
 * loses only this window, so carry on. Logs the first of a run of failures.
 */
int store_append(struct store *store, const struct window *window);

struct store_stats store_stats(const struct store *store);
/* Takes NULL too. */
void store_close(struct store *store);
