/* Logs each kind of loss when it begins and when it has ceased, and not for every window. */
#pragma once

#include <stdint.h>

#include "sonde/record.h"

/* A loss that returns sooner than this is still the same trouble. */
#define LOSS_LOG_CLEAN_WINDOWS 30

/* All zeroes is one that has seen no loss. */
struct loss_log {
    uint64_t in_window[LOSS_REASON_COUNT + 1]; /* the last is for reasons that we do not know */
    struct trouble {
        uint64_t lost; /* since it began; 0 if there is none */
        unsigned clean_windows;
    } troubles[LOSS_REASON_COUNT + 1];
};

void loss_log_add(struct loss_log *log, const struct lost_record *loss);
void loss_log_end_window(struct loss_log *log);
