#include "probe/sideband.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/timerfd.h>

#include "base/array.h"
#include "base/clock.h"
#include "os/perf_event_buffer.h"
#include "record/build.h"
#include "record/loss.h"
#include "sonde/profile_record.h"

#define BUFFER_BYTES (256 * 1024)
#define MAX_PREVIEWED_BYTES (4 << 20)
/* While events keep coming, they are read this often. A short process is caught alive. */
#define BUSY_INTERVAL_NS (8 * NS_PER_MS)

/* An event on sonde itself owns each buffer, so that it outlives any thread of the target. */
struct cpu_buffer {
    int owner;
    struct perf_event_buffer buffer;
};

struct watcher {
    int fd;
    pid_t tid; /* or 0, for whatever runs on the CPU */
    int cpu;
};

struct batch_entry {
    uint64_t time;
    size_t offset;
};

struct batch {
    struct strbuf records;
    ARRAY(struct batch_entry) order;
};

struct sideband {
    ARRAY(struct cpu_buffer) cpus;
    ARRAY(struct watcher) events;
    int epoll;     /* the caller's, which hears of either of the next two */
    int any_event; /* an epoll of the buffers */
    int timer;
    bool is_busy;
    bool follow_children;
    uint64_t lost;
    uint64_t lost_and_sent;

    struct batch batch; /* read, and not yet handed over */
};

static void batch_free(struct batch *batch)
{
    strbuf_free(&batch->records);
    ARRAY_FREE(&batch->order);
}

static struct perf_event_attr as_sideband(struct perf_event_attr attributes)
{
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.sample_id_all = true;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.read_format = PERF_FORMAT_LOST;
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    return attributes;
}

static int add_cpu(struct sideband *sideband, int cpu)
{
    struct perf_event_attr owner = {
        .disabled = true,
        .watermark = true,
        .wakeup_watermark = 1,
    };
    struct cpu_buffer *added =
        ARRAY_PUSH(&sideband->cpus, {perf_event_open(as_sideband(owner), 0, cpu)});
    struct epoll_event wake = {.events = EPOLLIN};

    if (added->owner < 0)
        return added->owner;
    if (epoll_ctl(sideband->any_event, EPOLL_CTL_ADD, added->owner, &wake) < 0)
        return -errno;
    return perf_event_buffer_map(&added->buffer, added->owner, BUFFER_BYTES);
}

static int open_wake_ups(struct sideband *sideband, int epoll)
{
    struct epoll_event wake = {.events = EPOLLIN};

    sideband->epoll = epoll;
    sideband->any_event = epoll_create1(EPOLL_CLOEXEC);
    sideband->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (sideband->any_event < 0 || sideband->timer < 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, sideband->any_event, &wake) < 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, sideband->timer, &wake) < 0)
        return -errno;
    return 0;
}

int sideband_open(int cpus, bool follow_children, int epoll, struct sideband **sideband)
{
    CLEANUP(sideband_free_p) struct sideband *opened = NEW(struct sideband);
    int error = open_wake_ups(opened, epoll);

    opened->follow_children = follow_children;
    for (int cpu = 0; !error && cpu < cpus; cpu++)
        error = add_cpu(opened, cpu);
    if (!error)
        *sideband = TAKE(opened);
    return error;
}

void sideband_free(struct sideband *sideband)
{
    if (!sideband)
        return;
    ARRAY_FOREACH (event, &sideband->events)
        close(event->fd);
    ARRAY_FOREACH (cpu, &sideband->cpus) {
        perf_event_buffer_unmap(&cpu->buffer);
        close_p(&cpu->owner);
    }
    close_p(&sideband->any_event);
    close_p(&sideband->timer);
    ARRAY_FREE(&sideband->events);
    ARRAY_FREE(&sideband->cpus);
    batch_free(&sideband->batch);
    free(sideband);
}

static struct perf_event_attr as_watcher(struct perf_event_attr scope)
{
    struct perf_event_attr attributes = as_sideband(scope);

    attributes.mmap = attributes.mmap2 = true;
    attributes.comm = attributes.comm_exec = true;
    attributes.task = true;
    return attributes;
}

static int add_watcher(struct sideband *sideband, int event, pid_t tid, int cpu)
{
    if (event < 0)
        return event;
    ARRAY_PUSH(&sideband->events, {event, tid, cpu});
    return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, sideband->cpus.items[cpu].owner) < 0 ? -errno
                                                                                        : 0;
}

/* The kernel lets an inherited event write to a buffer only if it is bound to one CPU. */
int sideband_watch(struct sideband *sideband, pid_t tid, struct perf_event_attr scope)
{
    int error = 0;

    for (size_t cpu = 0; !error && cpu < sideband->cpus.count; cpu++)
        error = add_watcher(sideband, perf_event_open(as_watcher(scope), tid, cpu), tid, cpu);
    return error;
}

int sideband_watch_cpu(struct sideband *sideband, int cgroup, int cpu)
{
    struct perf_event_attr attributes = as_watcher((struct perf_event_attr){});

    return add_watcher(sideband, perf_event_open_on_cpu(attributes, cgroup, cpu), 0, cpu);
}

static void close_watcher(struct sideband *sideband, size_t index)
{
    close(sideband->events.items[index].fd);
    sideband->events.items[index] = sideband->events.items[--sideband->events.count];
}

void sideband_unwatch_cpu(struct sideband *sideband, int cpu)
{
    for (size_t i = sideband->events.count; i--;)
        if (!sideband->events.items[i].tid && sideband->events.items[i].cpu == cpu)
            close_watcher(sideband, i);
}

void sideband_close_ended(struct sideband *sideband, pid_list *tids)
{
    size_t count = sideband->events.count;
    AUTO_FREE struct pollfd *states = alloc_zeroed(count + 1, sizeof(*states));

    for (size_t i = 0; i < count; i++)
        states[i].fd = sideband->events.items[i].fd;
    if (poll(states, count, 0) <= 0)
        return;
    for (size_t i = count; i--;) {
        if (!(states[i].revents & POLLHUP))
            continue;
        if (sideband->events.items[i].cpu == 0)
            ARRAY_PUSH(tids, sideband->events.items[i].tid);
        close_watcher(sideband, i);
    }
}

static void add_mapping(struct sideband *sideband, struct cursor *body, uint64_t time)
{
    struct mapping_record mapping = {.header = {.kind = RECORD_MAPPING, .time = time}};

    mapping.header.pid = cursor_u32(body);
    mapping.header.tid = cursor_u32(body);
    mapping.start = cursor_u64(body);
    mapping.size = cursor_u64(body);
    mapping.offset = cursor_u64(body);

    uint32_t major = cursor_u32(body);
    mapping.device = makedev(major, cursor_u32(body));
    mapping.inode = cursor_u64(body);
    cursor_u64(body); /* the inode's generation */
    cursor_u64(body); /* protection and flags */

    const char *path = cursor_string(body);
    if (path)
        record_append_named(&sideband->batch.records, &mapping, sizeof(mapping), path);
}

static void add_exec(struct sideband *sideband, struct cursor *body, uint64_t time)
{
    struct record_header exec = {.kind = RECORD_EXEC, .time = time};

    exec.pid = cursor_u32(body);
    exec.tid = cursor_u32(body);
    record_append(&sideband->batch.records, &exec, sizeof(exec), NULL, 0);
}

static void add_task(struct sideband *sideband, enum record_kind kind, struct cursor *body,
                     uint64_t time)
{
    struct fork_record task = {.header = {.kind = kind, .time = time}};

    task.header.pid = cursor_u32(body);
    task.parent_pid = cursor_u32(body);
    task.header.tid = cursor_u32(body);
    if (kind == RECORD_EXIT)
        record_append(&sideband->batch.records, &task.header, sizeof(task.header), NULL, 0);
    else if (sideband->follow_children || task.header.pid == task.parent_pid)
        record_append(&sideband->batch.records, &task, sizeof(task), NULL, 0);
}

static void translate(struct sideband *sideband, const struct perf_event_header *header,
                      struct cursor *body, uint64_t time)
{
    size_t offset = sideband->batch.records.length;

    switch (header->type) {
    case PERF_RECORD_MMAP2:
        add_mapping(sideband, body, time);
        break;
    case PERF_RECORD_COMM:
        if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
            add_exec(sideband, body, time);
        break;
    case PERF_RECORD_FORK:
        add_task(sideband, RECORD_FORK, body, time);
        break;
    case PERF_RECORD_EXIT:
        add_task(sideband, RECORD_EXIT, body, time);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(body); /* the event's id */
        sideband->lost += cursor_u64(body);
        break;
    }
    if (sideband->batch.records.length > offset)
        ARRAY_PUSH(&sideband->batch.order, {time, offset});
}

/* A later record stays, since one that it depends on may be in a buffer that was read already. */
static void read_until(struct sideband *sideband, struct perf_event_buffer *buffer, uint64_t cutoff)
{
    struct perf_event_header header;
    struct cursor body;

    while (perf_event_buffer_peek(buffer, &header, &body)) {
        const void *stamp = cursor_take_last(&body, sizeof(uint64_t));
        uint64_t time = 0;

        if (stamp)
            memcpy(&time, stamp, sizeof(time));
        if (time > cutoff)
            return;
        translate(sideband, &header, &body, time);
        perf_event_buffer_pop(buffer, &header);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct batch_entry *a = left, *b = right;

    return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

static int send_losses(struct sideband *sideband, struct record_sink *sink)
{
    uint64_t count = sideband->lost - sideband->lost_and_sent;

    sideband->lost_and_sent = sideband->lost;
    return loss_send(sink, LOSS_MAPPINGS, count);
}

static void set_busy(struct sideband *sideband, bool is_busy)
{
    struct itimerspec next = {.it_value.tv_nsec = is_busy ? BUSY_INTERVAL_NS : 0};
    struct epoll_event wake = {.events = is_busy ? 0 : EPOLLIN};

    if (is_busy || sideband->is_busy)
        timerfd_settime(sideband->timer, 0, &next, NULL);
    if (is_busy != sideband->is_busy)
        epoll_ctl(sideband->epoll, EPOLL_CTL_MOD, sideband->any_event, &wake);
    sideband->is_busy = is_busy;
}

/* The first event after a lull wakes us, and the timer stands in for those that follow it. */
static void choose_next_wake_up(struct sideband *sideband)
{
    struct perf_event_header header;
    struct cursor body;

    set_busy(sideband, sideband->batch.order.count > 0);
    /* What came since the cutoff may have spent its wake-up. */
    ARRAY_FOREACH (cpu, &sideband->cpus)
        if (!sideband->is_busy && perf_event_buffer_peek(&cpu->buffer, &header, &body))
            set_busy(sideband, true);
}

static void read_all(struct sideband *sideband)
{
    uint64_t cutoff = clock_now_ns();

    ARRAY_FOREACH (cpu, &sideband->cpus)
        read_until(sideband, &cpu->buffer, cutoff);
}

static const struct record_header *record_of(const struct batch *batch, size_t index)
{
    return (const void *)(batch->records.data + batch->order.items[index].offset);
}

void sideband_preview(struct sideband *sideband, record_viewer view, void *context)
{
    struct batch *batch = &sideband->batch;
    size_t first = batch->order.count;

    if (batch->records.length < MAX_PREVIEWED_BYTES)
        read_all(sideband);
    for (size_t i = first; i < batch->order.count; i++)
        view(record_of(batch, i), context);
    if (batch->order.count && !sideband->is_busy)
        set_busy(sideband, true);
}

int sideband_drain(struct sideband *sideband, struct record_sink *sink)
{
    int error = 0;

    read_all(sideband);
    choose_next_wake_up(sideband);

    /* Taken out, since the sink may cause a preview. */
    CLEANUP(batch_free) struct batch batch = TAKE_LEAVING(sideband->batch, (struct batch){});
    ARRAY_SORT(&batch.order, by_time);
    for (size_t i = 0; !error && i < batch.order.count; i++)
        error = record_send_all(record_of(&batch, i), record_of(&batch, i)->size, sink);
    return error ?: send_losses(sideband, sink);
}

int sideband_send_last_losses(struct sideband *sideband, struct record_sink *sink)
{
    uint64_t total = 0;

    ARRAY_FOREACH (event, &sideband->events) {
        struct {
            uint64_t value, lost;
        } counts;

        if (read(event->fd, &counts, sizeof(counts)) == sizeof(counts))
            total += counts.lost;
    }
    sideband->lost = GREATER(sideband->lost, total);
    return send_losses(sideband, sink);
}
