#include "agent/collect.h"

#include "agent/pid_reuse.h"
#include "agent/window_sums.h"
#include "base/clock.h"
#include "probe/cost.h"
#include "probe/loader.h"
#include "probe/off_cpu.h"
#include "probe/syscall_sums.h"
#include "record/build.h"
#include "sym/namer.h"
#include "sym/time_ledger.h"

/* The profile tracks come first. */
#define MEMBER_COUNT (TRACK_SYSCALLS + 1)

/* One track's probe, and the sink that it is given. */
struct member {
    struct record_sink sink;
    struct collector *collector;
    struct probe *probe; /* NULL if the track was not chosen, and once the run is over */
    struct strbuf preamble;
    uint64_t lost[LOSS_REASON_COUNT];
    uint64_t slice_start; /* of the last that it handed over */
};

/* All tracks share one chain, and with it the processes, their files and the kernel's symbols. */
struct collector {
    struct probe probe;
    struct probe_ops ops;
    struct collect_settings settings;
    struct member members[MEMBER_COUNT];
    struct member *leader;
    struct record_sink *run_sink;

    struct namer namer;
    struct time_ledger ledger;
    struct window_sums sums;
    struct pid_reuse reuse;
    struct cost_source advice; /* its probes add their own costs */
    uint64_t window_start, stopped_at;
};

static struct collector *collector_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct collector, probe);
}

static bool collects(const struct collector *collector, enum track track)
{
    return collector->settings.tracks & TRACK_BIT(track);
}

/* The two probes of stacks share a ring and the mappings, so either may bring the other's loss. */
static void note_loss(struct member *bearer, const struct lost_record *loss)
{
    struct member *members = bearer->collector->members;
    bool is_shared = loss->reason == LOSS_MAPPINGS ||
                     (loss->reason == LOSS_LATE_SAMPLING && bearer != &members[TRACK_SYSCALLS]);

    if (loss->reason >= LOSS_REASON_COUNT)
        return;
    if (is_shared || loss->header.flags & LOST_BY_SAMPLER)
        members[TRACK_CPU].lost[loss->reason] += loss->count;
    if (is_shared || loss->header.flags & LOST_BY_SCHEDULER)
        members[TRACK_OFF_CPU].lost[loss->reason] += loss->count;
    /* Calls are their track's samples. */
    if (!is_shared && !loss->header.flags)
        bearer->lost[loss->reason == LOSS_SUMMARY ? LOSS_SAMPLES : loss->reason] += loss->count;
}

/* The namer forgets what is older than a slice, so it is told of the probe that lags most. */
static int end_slice(struct member *member, struct slice_record slice)
{
    struct collector *collector = member->collector;

    member->slice_start = slice.start;
    if (member != collector->leader)
        return 0;
    if (collects(collector, TRACK_OFF_CPU))
        slice.start = LESSER(slice.start, collector->members[TRACK_OFF_CPU].slice_start);
    return collector->namer.sink.accept(&collector->namer.sink, &slice.header);
}

/* The syscalls notice a new cgroup on their own, and the run hears of it from the leader too. */
static bool is_told_twice(const struct member *bearer, const struct lost_record *loss)
{
    const struct collector *collector = bearer->collector;

    return loss->reason == LOSS_LATE_SAMPLING && bearer == &collector->members[TRACK_SYSCALLS] &&
           bearer != collector->leader;
}

static int route(struct record_sink *sink, const struct record_header *record)
{
    struct member *member = CONTAINER_OF(sink, struct member, sink);
    struct collector *collector = member->collector;
    struct record_sink *run_sink = collector->run_sink;

    switch (record->kind) {
    case RECORD_SAMPLING:
    case RECORD_VALUES:
        strbuf_add(&member->preamble, record, record->size);
        return 0;
    case RECORD_SLICE:
        return end_slice(member, *(const struct slice_record *)record);
    case RECORD_LOST:
        note_loss(member, (const void *)record);
        if (is_told_twice(member, (const void *)record))
            return 0;
        return run_sink ? run_sink->accept(run_sink, record) : 0;
    case RECORD_COST:
        return run_sink ? run_sink->accept(run_sink, record) : 0;
    case RECORD_CPU_TIME: /* of the whole run, and so of no window */
        return 0;
    case RECORD_FORK:
    case RECORD_EXIT:
        pid_reuse_observe(&collector->reuse, record);
        return collector->namer.sink.accept(&collector->namer.sink, record);
    default:
        return collector->namer.sink.accept(&collector->namer.sink, record);
    }
}

/* Backwards, so that the stacks of sleepers come before their time in the shared ring. */
static int poll_members(struct collector *collector)
{
    int error = 0;

    for (int track = MEMBER_COUNT - 1; !error && track >= 0; track--) {
        struct member *member = &collector->members[track];

        if (member->probe)
            error = member->probe->ops->poll(member->probe, &member->sink);
    }
    return error ?: sink_step(&collector->namer.sink, flush);
}

/* Blocked time walks the threads before it cuts, and the syscalls wait for the kernel after. */
static int cut_all(struct collector *collector, uint64_t *end)
{
    static const enum track order[] = {TRACK_OFF_CPU, TRACK_CPU, TRACK_SYSCALLS};
    int error = 0;

    for (size_t i = 0; !error && i < COUNT_OF(order); i++) {
        struct member *member = &collector->members[order[i]];

        if (order[i] == TRACK_CPU)
            *end = clock_now_ns();
        if (member->probe)
            error = member->probe->ops->cut(member->probe, &member->sink);
    }
    return error ?: poll_members(collector);
}

static void begin_window(struct collector *collector, uint64_t start)
{
    time_ledger_end_window(&collector->ledger);
    window_sums_clear(&collector->sums);
    collector->window_start = start;
}

/* Probes load one after another. What the first saw meanwhile would have no match in the others. */
static int begin_together(struct collector *collector)
{
    uint64_t start = 0;
    int error = cut_all(collector, &start) ?: namer_end_window(&collector->namer);

    /* Only a lost mapping also harms the stacks that are still to come. */
    for (int track = 0; track < MEMBER_COUNT; track++)
        for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
            if (reason != LOSS_MAPPINGS)
                collector->members[track].lost[reason] = 0;
    begin_window(collector, start);
    return error;
}

static int attach(struct probe *probe, const struct target *target)
{
    struct collector *collector = collector_of(probe);
    struct target observed = *target;
    int error = 0;

    observed.keeps_output_readers = true;
    /* Without privilege a probe fails to load, and says why. */
    if (collector->leader != &collector->members[TRACK_SYSCALLS] && loader_is_privileged())
        catalog_read_kernel(&collector->namer.catalog);
    for (int track = 0; !error && track < MEMBER_COUNT; track++) {
        struct probe *member = collector->members[track].probe;

        if (!member)
            continue;
        error = member->ops->attach(member, &observed);
        collector->window_start = collector->window_start ?: clock_now_ns();
    }
    probe->wake_fd = collector->leader->probe->wake_fd;
    if (error || collector->settings.tracks == TRACK_BIT(TRACK_CPU))
        return error;
    return begin_together(collector);
}

static int poll_all(struct probe *probe, struct record_sink *sink)
{
    collector_of(probe)->run_sink = sink;
    return poll_members(collector_of(probe));
}

static bool target_gone(struct probe *probe)
{
    struct probe *leader = collector_of(probe)->leader->probe;

    return leader->ops->target_gone(leader);
}

static int announce_end(struct collector *collector)
{
    struct slice_record slice = {
        {.kind = RECORD_SLICE, .size = sizeof(slice), .time = clock_now_ns()},
        collector->window_start,
    };

    collector->stopped_at = slice.header.time;
    return collector->run_sink->accept(collector->run_sink, &slice.header);
}

/* Backwards, here and below, since blocked time borrows from the sampler. */
static int stop(struct probe *probe, struct record_sink *sink)
{
    struct collector *collector = collector_of(probe);
    int error = 0;

    collector->run_sink = sink;
    for (int track = MEMBER_COUNT - 1; !error && track >= 0; track--) {
        struct member *member = &collector->members[track];

        if (member == collector->leader)
            error = announce_end(collector);
        if (!error && member->probe)
            error = member->probe->ops->stop(member->probe, &member->sink);
    }
    return error;
}

static void destroy(struct probe *probe)
{
    struct collector *collector = collector_of(probe);

    for (int track = MEMBER_COUNT - 1; track >= 0; track--)
        probe_free(TAKE(collector->members[track].probe));
    collector->run_sink = NULL;
}

struct probe *collector_probe(struct collector *collector, const struct target *target)
{
    const struct collect_settings *settings = &collector->settings;
    struct member *members = collector->members;
    struct off_cpu_settings off_cpu = {
        .unwind = settings->sampling.unwind, .takes_owners = true, .settles_when_cut = true};

    if (collects(collector, TRACK_CPU))
        off_cpu.sampler = members[TRACK_CPU].probe = sample_probe_new(&settings->sampling, target);
    if (collects(collector, TRACK_OFF_CPU))
        members[TRACK_OFF_CPU].probe = off_cpu_probe_new(&off_cpu, target);
    if (collects(collector, TRACK_SYSCALLS))
        members[TRACK_SYSCALLS].probe = syscall_sums_probe_new(settings->syscall_sums, target);
    for (int track = MEMBER_COUNT - 1; track >= 0; track--)
        if (members[track].probe)
            collector->leader = &members[track];

    const struct probe_ops *leading = collector->leader->probe->ops;
    collector->ops = (struct probe_ops){
        attach, poll_all, leading->target_gone ? target_gone : NULL,
        stop,   destroy,  leading->tick_ms,
    };
    /* A ring that fills wakes the reader, so the short tick of a recording is not needed. */
    if (collector->leader == &members[TRACK_OFF_CPU])
        collector->ops.tick_ms = 0;
    collector->probe.ops = &collector->ops;
    return &collector->probe;
}

static void write_track(struct collector *collector, enum track track,
                        const struct clock_record *clock, uint64_t end, struct strbuf *out)
{
    struct member *member = &collector->members[track];
    struct slice_record slice = {{.kind = RECORD_SLICE, .time = end}, collector->window_start};

    record_append(out, clock, sizeof(*clock), NULL, 0);
    strbuf_add(out, member->preamble.data, member->preamble.length);
    window_sums_write(&collector->sums, track, slice.start, end, out);
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        struct lost_record loss = {
            {.kind = RECORD_LOST, .time = end}, TAKE_LEAVING(member->lost[reason], 0), reason};

        if (loss.count)
            record_append(out, &loss, sizeof(loss), NULL, 0);
    }
    record_append(out, &slice, sizeof(slice), NULL, 0);
}

int collector_end_window(struct collector *collector, struct window *window)
{
    uint64_t end = collector->stopped_at;
    int error = (end ? 0 : cut_all(collector, &end)) ?: namer_end_window(&collector->namer);

    if (error)
        return error;

    struct clock_record clock = {
        {.kind = RECORD_CLOCK, .time = collector->window_start},
        clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - collector->window_start),
    };
    for (int track = 0; track < MEMBER_COUNT; track++)
        if (collects(collector, track))
            write_track(collector, track, &clock, end, &window->tracks[track]);
    begin_window(collector, end);
    return 0;
}

uint64_t collector_window_start(const struct collector *collector)
{
    return collector->window_start;
}

size_t collector_window_bytes(const struct collector *collector)
{
    return collector->sums.bytes;
}

uint64_t collector_reused_pids(const struct collector *collector)
{
    return collector->reuse.count;
}

static void add_no_cost(struct cost_source *source, struct cost_sums *sums)
{
}

static void advise(struct cost_source *source, struct strbuf *out)
{
    if (CONTAINER_OF(source, struct collector, advice)->settings.tracks != TRACK_BIT(TRACK_CPU))
        strbuf_add_string(out, "; --collect off-cpu and syscalls pay for each wait and call, "
                               "whatever the rate");
}

struct collector *collector_new(const struct collect_settings *settings)
{
    struct collector *collector = NEW(struct collector);
    struct sample_settings *sampling = &collector->settings.sampling;

    collector->settings = *settings;
    sampling->unwind.processes = &collector->namer.processes;
    sampling->slices_have_losses = true;
    sampling->takes_owners = true;
    for (int track = 0; track < MEMBER_COUNT; track++)
        collector->members[track] = (struct member){{.accept = route}, collector};

    window_sums_init(&collector->sums);
    time_ledger_init(&collector->ledger, &collector->namer.catalog, &collector->sums.sink);
    namer_init(&collector->namer, &collector->ledger.sink);
    collector->namer.waits_for_flush = true;
    collector->namer.catalog.with_lines = true;
    collector->advice = (struct cost_source){add_no_cost, advise};
    cost_source_register(&collector->advice);
    return collector;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    for (int track = 0; track < MEMBER_COUNT; track++)
        strbuf_free(&collector->members[track].preamble);
    cost_source_remove(&collector->advice);
    pid_reuse_free(&collector->reuse);
    namer_free(&collector->namer);
    time_ledger_free(&collector->ledger);
    window_sums_clear(&collector->sums);
    free(collector);
}
