/* Stands before a run's sink and adds up the losses, so that no command can leave them unsaid. */
#pragma once

#include <stdint.h>

#include "probe/cost.h"
#include "record/sink.h"

struct tally {
    struct record_sink sink;
    struct record_sink *next;
    uint64_t lost[LOSS_REASON_COUNT + 1]; /* the last is for reasons that we do not know */
    uint64_t syscalls;
    struct cost_source cost; /* of the system calls that were traced, or lost */
};

void tally_init(struct tally *tally, struct record_sink *next);

/* One warning for each kind of loss. */
void tally_report(const struct tally *tally);
