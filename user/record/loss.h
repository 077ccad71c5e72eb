#pragma once

#include <stdint.h>

#include "record/sink.h"

struct loss_words {
    const char *key;    /* for JSON; never changes */
    const char *what;   /* follows the count: "calls" */
    const char *why;    /* "the ring buffer was full" */
    const char *remedy; /* may be empty */
};

/* Also describes a reason from a newer recording. */
const struct loss_words *loss_describe(uint32_t reason);

/* Hands the sink a record of the loss, unless the count is zero. */
int loss_send(struct record_sink *sink, enum loss_reason reason, uint64_t count);

/* One warning for each kind of loss. The last count is of reasons that we do not know. */
void loss_warn(const uint64_t lost[LOSS_REASON_COUNT + 1]);
