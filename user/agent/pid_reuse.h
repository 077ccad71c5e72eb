/* Counts the processes that get the pid of one that was seen to end. All zeroes is an empty one. */
#pragma once

#include <stdint.h>

#include "sonde/record.h"

struct pid_reuse {
    uint8_t *ended; /* a bit for each pid */
    uint64_t count;
};

/* Takes any record. They must come in order of time, and may come twice. Logs the first reuse. */
void pid_reuse_observe(struct pid_reuse *reuse, const struct record_header *record);
void pid_reuse_free(struct pid_reuse *reuse);
