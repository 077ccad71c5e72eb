/* What a probe could not deliver. User space collects these counts with loader_send_losses(). */
#pragma once

#include "kernel.h"
#include "sonde/record.h"

__u64 losses[LOSS_REASON_COUNT];

static __always_inline void count_loss(enum loss_reason reason)
{
    __sync_fetch_and_add(&losses[reason], 1);
}
