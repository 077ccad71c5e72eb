#include "probe/syscall_trace.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "decode/walk.h"
#include "os/open_file.h"
#include "os/process_memory.h"
#include "probe/iterator.h"
#include "probe/loader.h"
#include "probe/ring.h"
#include "probe/tracker.h"
#include "record/format.h"
#include "record/loss.h"
#include "syscall_trace.skel.h"
#include "syscall_trace_descriptors.skel.h"

#define PURPOSE "trace system calls"
#define TICK_MS 20
/* A sweep visits every task on the machine, so where there are very many it comes less often. */
#define SWEEP_REST_FACTOR 20

struct syscall_trace {
    struct probe probe;
    const struct selection *selection;
    bool announce;
    struct syscall_trace_bpf *skeleton;
    struct plan_set *plans;
    struct ring ring;
    uint64_t next_sweep;

    /* Stands between the ring and the run's sink. */
    struct record_sink completer;
    struct record_sink *next;
};

static struct syscall_trace *trace_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct syscall_trace, probe);
}

static int install_plans(struct syscall_trace *trace)
{
    struct syscall_trace_bpf *skeleton = trace->skeleton;
    const struct plan_set *plans = trace->plans = plan_compile(trace->selection);
    __u32 count = plans->variant_count;

    memcpy(skeleton->bss->plans, plans->plans, sizeof(plans->plans));
    memcpy(skeleton->bss->steps, plans->steps, plans->step_count * sizeof(plans->steps[0]));

    int error = bpf_map_update_batch(bpf_map__fd(skeleton->maps.variants), plans->variant_keys,
                                     plans->variants, &count, NULL);
    return error ? log_error(error, "cannot " PURPOSE ": %m; run `sonde doctor`") : 0;
}

#define SAME_PLACE(section, member)                                                                \
    _Static_assert(offsetof(struct syscall_trace_bpf__##section, member) ==                        \
                       offsetof(struct syscall_trace_descriptors_bpf__##section, member),          \
                   "the two builds of the probe must lay out " #member " alike")

SAME_PLACE(rodata, call_filter);
SAME_PLACE(rodata, timed);
SAME_PLACE(rodata, reported_signals);
SAME_PLACE(rodata, announces);
SAME_PLACE(rodata, root_directory);
SAME_PLACE(rodata, target_settings);
SAME_PLACE(bss, plans);
SAME_PLACE(bss, steps);
SAME_PLACE(bss, visit_time);
SAME_PLACE(bss, announce_before);
SAME_PLACE(bss, sweep_needed);
SAME_PLACE(bss, target_counters);
SAME_PLACE(bss, losses);

/* Opens the build that resolves descriptors behind the plain build's skeleton. Sets errno. */
static struct syscall_trace_bpf *open_with_descriptors(void)
{
    struct syscall_trace_bpf *skeleton = NEW(struct syscall_trace_bpf);
    int error = syscall_trace_bpf__create_skeleton(skeleton);

    if (error) {
        free(skeleton);
        errno = -error;
        return NULL;
    }
    skeleton->skeleton->data =
        syscall_trace_descriptors_bpf__elf_bytes(&skeleton->skeleton->data_sz);
    error = bpf_object__open_skeleton(skeleton->skeleton, NULL);
    if (error) {
        syscall_trace_bpf__destroy(skeleton);
        errno = -error;
        return NULL;
    }
    skeleton->rodata->root_directory = open_file_own_root();
    return skeleton;
}

static int attach(struct probe *probe, const struct target *target)
{
    struct syscall_trace *trace = trace_of(probe);
    struct syscall_trace_bpf *skeleton = trace->skeleton =
        selection_resolves_descriptors(trace->selection) ? open_with_descriptors()
                                                         : syscall_trace_bpf__open();

    if (!skeleton)
        return log_error(errno, "cannot " PURPOSE ": %m; add --debug for the details");
    skeleton->rodata->call_filter = selection_filter(trace->selection);
    skeleton->rodata->timed = trace->selection->timed;
    skeleton->rodata->reported_signals = trace->selection->signals;
    skeleton->rodata->announces = trace->announce;
    skeleton->bss->visit_time = clock_now_ns();
    bpf_program__set_autoload(skeleton->progs.sweep, trace->announce);

    int error = tracker_configure(skeleton->obj, &skeleton->rodata->target_settings, target);
    error = error ?: loader_load(skeleton->skeleton, PURPOSE);
    error = error ?: install_plans(trace);
    error = error ?: ring_open(&trace->ring, skeleton->maps.ring);
    error = error ?: loader_attach(skeleton->skeleton, PURPOSE);
    error = error ?: tracker_enrol(skeleton->obj, &skeleton->bss->target_counters, target);
    probe->wake_fd = bpf_map__fd(skeleton->maps.ring);
    return error;
}

/* A call is announced if it has been in flight since before the previous sweep was due. */
static int sweep_if_due(struct syscall_trace *trace)
{
    CLEANUP(strbuf_free) struct strbuf nothing = {};
    struct syscall_trace_bpf__bss *shared = trace->skeleton->bss;
    uint64_t start = clock_now_ns();

    if (start < trace->next_sweep)
        return 0;
    shared->announce_before = shared->visit_time;
    shared->visit_time = start;
    if (!trace->announce || !__atomic_exchange_n(&shared->sweep_needed, false, __ATOMIC_SEQ_CST))
        return 0;

    int error = iterator_run(trace->skeleton->links.sweep, &nothing);
    uint64_t rest = SWEEP_REST_FACTOR * (clock_now_ns() - start);

    trace->next_sweep = start + GREATER(rest, TICK_MS * NS_PER_MS);
    return error ? log_error(error, "cannot look for blocked calls: %m; run `sonde doctor`") : 0;
}

struct thread_reader {
    struct memory_reader reader;
    pid_t tid;
};

static bool read_thread(struct memory_reader *reader, void *to, size_t size, uint64_t address)
{
    return process_memory_read(CONTAINER_OF(reader, struct thread_reader, reader)->tid, to, size,
                               address);
}

static void describe_thread_descriptor(struct memory_reader *reader, struct strbuf *out, int fd)
{
    open_file_describe(out, CONTAINER_OF(reader, struct thread_reader, reader)->tid, fd);
}

/* BPF reads only the running task, so a blocked call's missing memory is read from here. */
static int complete_and_forward(struct record_sink *sink, const struct record_header *record)
{
    struct syscall_trace *trace = CONTAINER_OF(sink, struct syscall_trace, completer);

    if (record->kind != RECORD_SYSCALL_ENTERED || !(record->flags & SYSCALL_UNREAD))
        return trace->next->accept(trace->next, record);

    struct thread_reader thread = {{read_thread, describe_thread_descriptor}, record->tid};
    CLEANUP(strbuf_free) struct strbuf completed = {};

    strbuf_add(&completed, record, record->size);
    walk_capture(trace->plans, (const void *)record, CAPTURED_AT_ENTRY, &thread.reader, &completed);

    struct record_header *header = (void *)completed.data;
    header->size = completed.length;
    return trace->next->accept(trace->next,
                               header->size <= RECORDING_MAX_RECORD_SIZE ? header : record);
}

static int drain(struct syscall_trace *trace, struct record_sink *sink)
{
    trace->completer.accept = complete_and_forward;
    trace->next = sink;

    int error = ring_drain(&trace->ring, &trace->completer);
    __u64 *lost = &trace->skeleton->bss->losses[LOSS_CALLS];

    /* The probe reports a loss before its next call, but the target may make no other. */
    if (!error && __atomic_load_n(lost, __ATOMIC_RELAXED) && ring_is_empty(&trace->ring))
        error = loss_send(sink, LOSS_CALLS, __atomic_exchange_n(lost, 0, __ATOMIC_RELAXED));
    return error;
}

static int poll_ring(struct probe *probe, struct record_sink *sink)
{
    struct syscall_trace *trace = trace_of(probe);
    int error = tracker_poll(trace->skeleton->obj, &trace->skeleton->bss->target_counters);

    return error ?: sweep_if_due(trace) ?: drain(trace, sink);
}

static bool target_gone(struct probe *probe)
{
    return tracker_is_empty(&trace_of(probe)->skeleton->bss->target_counters);
}

static int stop(struct probe *probe, struct record_sink *sink)
{
    struct syscall_trace *trace = trace_of(probe);

    /* First the exits: with no entries, each would look like a call that began before the attach.
     */
    bpf_link__destroy(TAKE(trace->skeleton->links.syscall_exit));
    syscall_trace_bpf__detach(trace->skeleton);
    return drain(trace, sink)
               ?: loader_send_losses(trace->skeleton->obj, trace->skeleton->bss->losses, sink);
}

static void destroy(struct probe *probe)
{
    struct syscall_trace *trace = trace_of(probe);

    ring_close(&trace->ring);
    syscall_trace_bpf__destroy(trace->skeleton);
    free(trace->plans);
    free(trace);
}

struct probe *syscall_trace_new(const struct selection *selection, bool announce)
{
    static const struct probe_ops ops = {attach, poll_ring, target_gone, stop, destroy, TICK_MS};
    struct syscall_trace *trace = NEW(struct syscall_trace);

    *trace = (struct syscall_trace){{&ops}, selection, announce};
    return &trace->probe;
}
