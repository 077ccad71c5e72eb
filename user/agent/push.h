/*
 * Sends a store's windows to a Pyroscope server. That happens in processes of their own, which read
 * the store as any query does, so that no server can hold up the sampling.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

struct push_label {
    char *name;
    const char *value;
};

struct push_settings {
    char *url; /* of the call itself; NULL if nothing is pushed */
    bool is_loopback;
    const char *tenant, *ca_file; /* or NULL, here and below */
    const char *credentials_file, *token_file;
    uint64_t timeout_ns;
    ARRAY(struct push_label) labels;
};

/* Since the agent started. */
struct push_counts {
    uint64_t failures;        /* requests that were not accepted, for whatever reason */
    uint64_t sent_windows;    /* accepted whole */
    uint64_t refused_windows; /* the server found some part invalid */
    uint64_t expired_windows; /* too old for the server, or no longer in the store */
    pid_t sender;             /* the pusher's child, which does the work; or 0 */
};

/* All zeroes is one that has not started, on which every function does nothing. */
struct pusher {
    pid_t pid;
    int channel;
    struct push_counts *counts; /* shared with its process */
    bool is_dead;
};

/*
 * Call it once the store is open and before any probe is loaded: a fork keeps the probes' buffers
 * mapped. A store that was never pushed begins after `last_sequence`, its newest window. It does
 * nothing without a URL. Logs.
 */
int pusher_start(struct pusher *pusher, const struct push_settings *settings, const char *store,
                 uint64_t last_sequence);
/* Says that the store has a new window. It never waits. Nobody to tell is a failure. */
void pusher_wake(struct pusher *pusher);
struct push_counts pusher_counts(const struct pusher *pusher);
/* Allows a last try, of two seconds at most. The counts can still be read. */
void pusher_stop(struct pusher *pusher);
void pusher_free(struct pusher *pusher);
