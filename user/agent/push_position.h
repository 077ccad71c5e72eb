/* How much of a store has been pushed. It is one line in a file of the store. */
#pragma once

#include "agent/push.h"

struct push_position {
    uint64_t sequence; /* of the last window that is done with */
    uint64_t requests; /* that are done with, of the next window */

    uint64_t labels_hash; /* other labels divide a window in another way */
    int fd;
    bool has_warned;
};

/* Without a sound file, the position is `newest`. Logs. */
int push_position_open(struct push_position *position, const struct push_settings *settings,
                       const char *store, uint64_t newest);
/* Warns of the first failure, after which a restart sends some windows again. */
void push_position_save(struct push_position *position);
