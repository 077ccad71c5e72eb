#include "probe/sample.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "probe/loader.h"
#include "probe/ring.h"
#include "probe/sample_cpus.h"
#include "probe/sample_tables.h"
#include "probe/sample_threads.h"
#include "record/build.h"

#include "sample.skel.h"

#define PURPOSE "sample"
#define SLICE_NS NS_PER_SECOND
/* Also the longest that a new binary waits to be opened. */
#define TICK_MS 50

struct sampler {
    struct probe probe;
    struct sample_settings settings;
    struct sample_bpf *skeleton;
    struct ring ring;
    struct unwinder *unwinder;
    struct sample_tables tables;
    struct sample_threads threads;
    struct sample_cpus cpus;
    uint64_t slice_start;

    struct strbuf preamble; /* records made while attaching, for the first poll */
    struct record_sink holder;
    struct strbuf held;
};

static struct sampler *sampler_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct sampler, probe);
}

static int load(struct sampler *sampler, const struct target *target, int cpus)
{
    struct sample_bpf *skeleton = sampler->skeleton = sample_bpf__open();
    struct stat namespace;

    if (!skeleton)
        return log_error(errno, "cannot open the sampler: %m; add --debug for the cause");
    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return log_error(errno, "cannot find sonde's PID namespace: %m; mount /proc");
    skeleton->rodata->pid_namespace = namespace.st_ino;
    sampler->unwinder =
        unwinder_new(&sampler->settings.unwind, skeleton->obj, &skeleton->rodata->unwind_method,
                     &skeleton->rodata->walk_slot_count);
    skeleton->rodata->events_may_overlap = target->pids.count > 0;
    skeleton->rodata->own_pid = getpid();
    bpf_map__set_max_entries(skeleton->maps.stack_tables, cpus);

    int error = loader_load(skeleton->skeleton, PURPOSE);
    error = error ?: loader_attach(skeleton->skeleton, PURPOSE);
    error = error ?: unwinder_open(sampler->unwinder);
    error = error ?: ring_open(&sampler->ring, skeleton->maps.ring);
    return error ?: sample_tables_open(&sampler->tables, skeleton->maps.stack_tables);
}

static int choose_event(struct sample_settings *settings)
{
    uint64_t limit = perf_event_max_frequency();

    if (settings->frequency > limit)
        return log_error(ERANGE,
                         "cannot sample at %" PRIu64 " Hz: the kernel allows %" PRIu64
                         "; lower -F, or raise kernel.perf_event_max_sample_rate",
                         settings->frequency, limit);

    int error =
        settings->event ? perf_event_try(settings->event) : perf_event_best(&settings->event);
    if (error == -ENOENT || error == -EOPNOTSUPP)
        return log_error(error,
                         "cannot sample on %s: this machine does not offer it; `sonde doctor` "
                         "says what it does",
                         settings->event->name);
    if (error)
        return log_error(error,
                         "cannot sample on %s: %m; run as root on the host, and check "
                         "kernel.perf_event_paranoid",
                         settings->event->name);
    return 0;
}

static int open_sideband(struct sampler *sampler, const struct target *target, int cpus)
{
    int ring = bpf_map__fd(sampler->skeleton->maps.ring);
    int epoll = sampler->probe.wake_fd = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event wake = {.events = EPOLLIN};
    int error = epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, ring, &wake) < 0 ? -errno : 0;

    if (!error)
        error = sideband_open(cpus, target->follow == FOLLOW_CHILDREN, epoll,
                              &sampler->threads.sideband);
    if (error)
        return log_error(error, "cannot follow the target's mappings: %m; this takes Linux 6.0, "
                                "and room under `ulimit -l` and `ulimit -n`");
    return 0;
}

static void announce(struct sampler *sampler)
{
    const struct sample_settings *settings = &sampler->settings;
    struct sampling_record sampling = {
        .header = {.kind = RECORD_SAMPLING,
                   .flags = settings->unwind.method == UNWIND_NOTHING ? 0 : SAMPLING_HAS_STACKS,
                   .time = sampler->slice_start},
        .frequency = settings->frequency,
    };

    record_append_named(&sampler->preamble, &sampling, sizeof(sampling), settings->event->name);
}

static int attach(struct probe *probe, const struct target *target)
{
    struct sampler *sampler = sampler_of(probe);
    struct sample_settings *settings = &sampler->settings;
    int cpus = libbpf_num_possible_cpus();

    if (cpus < 0)
        return log_error(cpus, "cannot count the CPUs: %m; mount /sys");

    int error = load(sampler, target, cpus) ?: choose_event(settings);
    error = error ?: open_sideband(sampler, target, cpus);
    if (error)
        return error;

    sampler->slice_start = clock_now_ns();
    announce(sampler);
    sampler->threads.attributes = perf_event_sampling(settings->event, settings->frequency);
    sampler->threads.program = bpf_program__fd(sampler->skeleton->progs.sample_stack);
    if (sample_takes_cpus(target))
        return sample_cpus_attach(&sampler->cpus, &sampler->threads, target, cpus,
                                  &sampler->preamble);
    return sample_threads_attach(&sampler->threads, target, &sampler->preamble);
}

static int hold(struct record_sink *holder, const struct record_header *record)
{
    strbuf_add(&CONTAINER_OF(holder, struct sampler, holder)->held, record, record->size);
    return 0;
}

static int send_and_empty(struct strbuf *records, struct record_sink *sink)
{
    int error = record_send_all(records->data, records->length, sink);

    records->length = 0;
    return error;
}

/* Stacks are taken before the mappings and sent after them, so none outruns a mapping it needs. */
static int send_events_and_spills(struct sampler *sampler, bool tables_follow,
                                  struct record_sink *sink)
{
    int error = ring_drain(&sampler->ring, &sampler->holder);

    sink = unwinder_before(sampler->unwinder, sink);
    error = error ?: send_and_empty(&sampler->preamble, sink);
    error = error ?: sample_cpus_drain(&sampler->cpus, sampler->threads.sideband, sink);
    if (sampler->held.length || tables_follow)
        error = error ?: sample_cpus_send_newcomers(&sampler->cpus, sink);
    error = error ?: send_and_empty(&sampler->held, sink);
    unwinder_publish(sampler->unwinder);
    return error;
}

static int send_slice(struct sampler *sampler, struct record_sink *sink)
{
    struct slice_record slice = {
        .header = {.kind = RECORD_SLICE, .size = sizeof(slice)},
        .start = sampler->slice_start,
    };

    sample_tables_swap(&sampler->tables);
    sampler->slice_start = slice.header.time = clock_now_ns();

    int error = send_events_and_spills(sampler, true, sink);
    error = error ?: sample_tables_drain(&sampler->tables, sink);
    return error ?: sink->accept(sink, &slice.header);
}

static int poll_sampler(struct probe *probe, struct record_sink *sink)
{
    struct sampler *sampler = sampler_of(probe);
    bool slice_is_due = clock_now_ns() - sampler->slice_start >= SLICE_NS ||
                        sample_tables_are_filling(&sampler->tables);

    return slice_is_due ? send_slice(sampler, sink) : send_events_and_spills(sampler, false, sink);
}

static int stop(struct probe *probe, struct record_sink *sink)
{
    struct sampler *sampler = sampler_of(probe);
    struct cpu_time_record cpu_time = {
        .header = {.kind = RECORD_CPU_TIME, .size = sizeof(cpu_time), .time = clock_now_ns()},
        .cpu_ns = sample_threads_stop(&sampler->threads),
    };
    int error = send_slice(sampler, sink) ?: sink->accept(sink, &cpu_time.header);

    error = error ?: sideband_send_last_losses(sampler->threads.sideband, sink);
    return error
               ?: loader_send_losses(sampler->skeleton->obj, sampler->skeleton->bss->losses, sink);
}

static void destroy(struct probe *probe)
{
    struct sampler *sampler = sampler_of(probe);

    sample_threads_free(&sampler->threads);
    sample_cpus_free(&sampler->cpus);
    sideband_free(sampler->threads.sideband);
    sample_tables_close(&sampler->tables);
    ring_close(&sampler->ring);
    unwinder_free(sampler->unwinder);
    sample_bpf__destroy(sampler->skeleton);
    if (probe->wake_fd > 0)
        close(probe->wake_fd);
    strbuf_free(&sampler->preamble);
    strbuf_free(&sampler->held);
    free(sampler);
}

static bool only_the_command_counts(struct probe *probe)
{
    return true;
}

static bool never_gone(struct probe *probe)
{
    return false;
}

struct probe *sample_probe_new(const struct sample_settings *settings, const struct target *target)
{
    static const struct probe_ops until_pids_exit = {
        attach, poll_sampler, NULL, stop, destroy, TICK_MS,
    };
    static const struct probe_ops until_command_exits = {
        attach, poll_sampler, only_the_command_counts, stop, destroy, TICK_MS,
    };
    static const struct probe_ops until_stopped = {
        attach, poll_sampler, never_gone, stop, destroy, TICK_MS,
    };
    struct sampler *sampler = NEW(struct sampler);

    sampler->probe.ops = target->command             ? &until_command_exits
                         : sample_takes_cpus(target) ? &until_stopped
                                                     : &until_pids_exit;
    sampler->settings = *settings;
    sampler->holder.accept = hold;
    return &sampler->probe;
}
