/* The process that reads windows from the store and offers them to the server until they are in. */
#pragma once

#include "agent/push_position.h"
#include "agent/push_services.h"

/* It outlasts a sender that dies. */
struct push_shared {
    struct push_counts counts;
    bool has_started;
    struct push_position position;
    struct services services;
};

struct push_job {
    const struct push_settings *settings;
    const char *store;
    uint64_t last_sequence;
    int channel; /* a byte comes for each window, and the end asks for a last try */
    struct push_shared *shared;
};

/* Writes a byte to the channel once it has started, and fails only before that. Logs. */
int push_sender_run(const struct push_job *job);
