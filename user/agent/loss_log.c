#include "agent/loss_log.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "record/loss.h"

void loss_log_add(struct loss_log *log, const struct lost_record *loss)
{
    log->in_window[LESSER(loss->reason, LOSS_REASON_COUNT)] += loss->count;
}

void loss_log_end_window(struct loss_log *log)
{
    uint64_t news[LOSS_REASON_COUNT + 1] = {};

    for (size_t reason = 0; reason <= LOSS_REASON_COUNT; reason++) {
        struct trouble *trouble = &log->troubles[reason];
        uint64_t lost = log->in_window[reason];

        if (lost) {
            news[reason] = trouble->lost ? 0 : lost;
            *trouble = (struct trouble){trouble->lost + lost};
        } else if (trouble->lost && ++trouble->clean_windows == LOSS_LOG_CLEAN_WINDOWS) {
            log_notice("no longer losing %s, after %" PRIu64 " in all", loss_describe(reason)->what,
                       trouble->lost);
            *trouble = (struct trouble){};
        }
    }
    loss_warn(news);
    memset(log->in_window, 0, sizeof(log->in_window));
}
