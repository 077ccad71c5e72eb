#include "run/tally.h"

#include <inttypes.h>

#include "base/log.h"
#include "record/loss.h"

static int count_and_forward(struct record_sink *sink, const struct record_header *record)
{
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);

    if (UNLIKELY(record->kind == RECORD_LOST)) {
        const struct lost_record *loss = (const void *)record;

        tally->lost[LESSER(loss->reason, LOSS_REASON_COUNT)] += loss->count;
    }
    return tally->next->accept(tally->next, record);
}

static struct record_sink *next_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct tally, sink)->next;
}

static int start(struct record_sink *sink)
{
    return sink_step(next_of(sink), start);
}

static int flush(struct record_sink *sink)
{
    return sink_step(next_of(sink), flush);
}

static bool congested(struct record_sink *sink)
{
    return sink_step(next_of(sink), congested);
}

static int finish(struct record_sink *sink)
{
    return sink_step(next_of(sink), finish);
}

void tally_init(struct tally *tally, struct record_sink *next)
{
    *tally = (struct tally){{start, count_and_forward, flush, congested, finish}, next};
}

void tally_report(const struct tally *tally)
{
    for (size_t reason = 0; reason < COUNT_OF(tally->lost); reason++) {
        const struct loss_words *words = loss_describe(reason);

        if (tally->lost[reason])
            log_warning("lost %" PRIu64 " %s: %s%s%s", tally->lost[reason], words->what, words->why,
                        *words->remedy ? "; " : "", words->remedy);
    }
}
