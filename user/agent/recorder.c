#include "agent/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>

#include "agent/health.h"
#include "agent/loss_log.h"
#include "agent/window_clock.h"
#include "agent/window_writer.h"
#include "base/clock.h"
#include "base/log.h"
#include "os/memory_budget.h"
#include "profile/counter_records.h"
#include "sonde/profile_record.h"

struct recorder {
    struct record_sink sink;
    const struct recorder_settings *settings;
    struct collector *collector;
    struct window_clock clock;
    int timer; /* wakes the run when a window is due */
    bool has_ended_early;
    struct loss_log losses;
    struct host_reading host; /* as the open window began */
    struct window ending;     /* from stamp_window() to close_window() */
    struct window_writer writer;

    /* While the writer runs, only its thread uses these, but for the health's atomic counts. */
    struct store *store;
    struct pusher pusher;
    struct health health;
};

static struct recorder *recorder_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct recorder, sink);
}

static void update_health(struct recorder *recorder)
{
    struct health *health = &recorder->health;

    health->store = store_stats(recorder->store);
    health->push = pusher_counts(&recorder->pusher);
    health->push_pid = recorder->pusher.pid;
    health->lost[LOSS_WINDOWS] = health->store.unwritten + window_writer_dropped(&recorder->writer);
}

/* On the writer's thread, where all that touches a disk belongs. */
static int write_window(struct window_writer *writer, const struct window *window)
{
    struct recorder *recorder = CONTAINER_OF(writer, struct recorder, writer);
    int error = store_append(recorder->store, window);

    if (!error)
        pusher_wake(&recorder->pusher);
    update_health(recorder);
    health_end_window(&recorder->health, window);
    return error;
}

static void set_timer(const struct recorder *recorder)
{
    uint64_t due = recorder->clock.due;
    struct itimerspec when = {.it_value = {due / NS_PER_SECOND, due % NS_PER_SECOND}};

    timerfd_settime(recorder->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

static void report_step(int64_t step)
{
    log_warning("the clock has stepped %s by %.3f s; windows follow the new time, so %s",
                step < 0 ? "back" : "forward", (double)llabs(step) / NS_PER_SECOND,
                step < 0 ? "the store has some times twice" : "the store has a gap");
}

static void stamp_window(struct recorder *recorder)
{
    struct window *window = &recorder->ending;
    int64_t step = window_clock_cut(&recorder->clock, clock_reading_now(), window);

    counters_end_window(&recorder->host, window->start, window->end,
                        &window->tracks[TRACK_COUNTERS]);
    if (step)
        report_step(step);
}

static int close_window(struct recorder *recorder)
{
    CLEANUP(window_free) struct window window = TAKE_LEAVING(recorder->ending, (struct window){});
    int error = collector_end_window(recorder->collector, &window);

    if (error)
        return error;
    recorder->health.reused_pids = collector_reused_pids(recorder->collector);
    window_writer_add(&recorder->writer, &window);
    return 0;
}

static int start(struct record_sink *sink)
{
    struct recorder *recorder = recorder_of(sink);

    host_counters_read(&recorder->host, "");
    window_clock_start(&recorder->clock, recorder->settings->interval_ns, clock_reading_now());
    /* The probes have been sampling while the first files were read. */
    recorder->clock.start.now = collector_window_start(recorder->collector);
    set_timer(recorder);
    return window_writer_start(&recorder->writer);
}

static int accept_record(struct record_sink *sink, const struct record_header *record)
{
    struct recorder *recorder = recorder_of(sink);

    if (record->kind == RECORD_SLICE)
        stamp_window(recorder);
    if (record->kind == RECORD_COST)
        recorder->health.bpf_ns += ((const struct cost_record *)record)->bpf_ns;
    if (record->kind == RECORD_LOST)
        loss_log_add(&recorder->losses, (const void *)record);
    health_count(&recorder->health, record);
    return 0;
}

static void end_early_if_full(struct recorder *recorder, uint64_t now)
{
    if (now >= recorder->clock.due ||
        collector_window_bytes(recorder->collector) <= memory_budget.window)
        return;
    recorder->clock.due = now;
    if (!TAKE_LEAVING(recorder->has_ended_early, true))
        log_notice("a window has filled its share of --max-memory, so such windows end before "
                   "--interval; this loses nothing");
}

static int flush(struct record_sink *sink)
{
    struct recorder *recorder = recorder_of(sink);
    uint64_t now = clock_now_ns();

    end_early_if_full(recorder, now);
    if (now < recorder->clock.due)
        return 0;
    stamp_window(recorder);

    int error = close_window(recorder);
    loss_log_end_window(&recorder->losses);
    set_timer(recorder);
    return error;
}

/* The run itself reports the losses in all. */
static int finish(struct record_sink *sink)
{
    struct recorder *recorder = recorder_of(sink);
    int error = close_window(recorder);

    /* A second signal may end this wait. */
    window_writer_stop(&recorder->writer);
    return error;
}

static int observe(struct recorder *recorder, struct run *run)
{
    AUTO_CLOSE int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

    if (timer < 0) {
        log_with_error(errno, "cannot make a timer: %m; raise `ulimit -n`");
        return EXIT_FAILURE;
    }
    run->input_fd = recorder->timer = timer;
    recorder->collector = collector_new(&recorder->settings->collect);

    int status =
        run_observe(run, collector_probe(recorder->collector, &run->target), &recorder->sink);
    uint64_t untold = window_writer_stop(&recorder->writer);

    collector_free(recorder->collector);
    /* The last try of the push belongs in the figures that stay. */
    pusher_stop(&recorder->pusher);
    update_health(recorder);
    health_write(&recorder->health);
    if (!untold)
        return status;
    log_notice("the last %" PRIu64 " of the windows did not reach %s; check its disk", untold,
               recorder->settings->store.path);
    return status ?: EXIT_FAILURE;
}

static int open_outputs(struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    int error = store_open(&recorder->store, &settings->store);

    error = error
                ?: pusher_start(&recorder->pusher, &settings->push, settings->store.path,
                                store_stats(recorder->store).last_sequence);
    if (error)
        return error;
    update_health(recorder);
    return health_start(&recorder->health, settings->metrics_path);
}

int recorder_run(const struct recorder_settings *settings, struct run *run)
{
    struct recorder recorder = {
        .sink = {.start = start, .accept = accept_record, .flush = flush, .finish = finish},
        .settings = settings,
        .writer = WINDOW_WRITER(write_window),
    };
    int status = open_outputs(&recorder) ? EXIT_FAILURE : observe(&recorder, run);

    pusher_free(&recorder.pusher);
    window_free(&recorder.ending);
    host_reading_free(&recorder.host);
    store_close(recorder.store);
    return status;
}
