#include "agent/pid_reuse.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "sonde/profile_record.h"

/* The most that kernel.pid_max can be. */
#define PID_LIMIT (1U << 22)

void pid_reuse_observe(struct pid_reuse *reuse, const struct record_header *record)
{
    uint32_t pid = record->pid;

    if ((record->kind != RECORD_FORK && record->kind != RECORD_EXIT) || pid != record->tid ||
        pid >= PID_LIMIT)
        return;
    reuse->ended = reuse->ended ?: alloc_zeroed(PID_LIMIT / CHAR_BIT, 1);

    uint8_t *byte = &reuse->ended[pid / CHAR_BIT], bit = 1U << pid % CHAR_BIT;

    if (record->kind == RECORD_EXIT) {
        *byte |= bit;
    } else if (*byte & bit && ((const struct fork_record *)record)->parent_pid != pid) {
        *byte &= ~bit;
        if (!reuse->count++)
            log_notice("pid %u has been used again; each process keeps its own name and symbols, "
                       "but a query by pid gets both; --metrics counts further reuse",
                       pid);
    }
}

void pid_reuse_free(struct pid_reuse *reuse)
{
    free(reuse->ended);
    *reuse = (struct pid_reuse){};
}
