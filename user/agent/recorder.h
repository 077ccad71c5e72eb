/* The agent's loop: it cuts a window in each interval, and hands it to the store and the others. */
#pragma once

#include "agent/collect.h"
#include "agent/push.h"
#include "agent/store.h"
#include "run/run.h"

struct recorder_settings {
    uint64_t interval_ns;
    struct collect_settings collect;
    struct store_options store;
    struct push_settings push;
    const char *metrics_path; /* or NULL */
};

/* Runs until the run ends, and returns what run_observe() does. Logs. */
int recorder_run(const struct recorder_settings *settings, struct run *run);
