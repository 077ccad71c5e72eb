#include "run/tally.h"

#include "base/macros.h"
#include "record/loss.h"

static int count_and_forward(struct record_sink *sink, const struct record_header *record)
{
    struct tally *tally = CONTAINER_OF(sink, struct tally, sink);

    tally->syscalls += record->kind == RECORD_SYSCALL;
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

static void add_cost(struct cost_source *source, struct cost_sums *sums)
{
    const struct tally *tally = CONTAINER_OF(source, struct tally, cost);

    /* Without a system call among them, the calls that were lost were those of functions. */
    if (tally->syscalls)
        sums->events[COST_SYSCALL] += tally->syscalls + tally->lost[LOSS_CALLS];
}

void tally_init(struct tally *tally, struct record_sink *next)
{
    *tally = (struct tally){
        {start, count_and_forward, flush, congested, finish}, next, .cost = {add_cost}};
}

void tally_report(const struct tally *tally)
{
    loss_warn(tally->lost);
}
