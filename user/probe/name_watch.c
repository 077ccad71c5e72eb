#include "probe/name_watch.h"

#include <unistd.h>

#define BUFFER_BYTES (64 * 1024)

static int watch_cpu(struct cpu_binder *binder, int cgroup, int cpu)
{
    struct name_watch *watch = CONTAINER_OF(binder, struct name_watch, by_cpu);
    struct perf_event_attr names = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .comm = true};
    struct name_buffer added = {perf_event_open_on_cpu(names, cgroup, cpu), cpu};

    if (added.event < 0)
        return added.event;

    int error = perf_event_buffer_map(&added.buffer, added.event, BUFFER_BYTES);
    if (error)
        close(added.event);
    else
        ARRAY_PUSH(&watch->buffers, added);
    return error;
}

static void close_buffer(struct name_buffer *names)
{
    perf_event_buffer_unmap(&names->buffer);
    close(names->event);
}

static void forget_cpu(struct cpu_binder *binder, int cpu)
{
    struct name_watch *watch = CONTAINER_OF(binder, struct name_watch, by_cpu);

    for (size_t i = watch->buffers.count; i--;) {
        if (watch->buffers.items[i].cpu != cpu)
            continue;
        close_buffer(&watch->buffers.items[i]);
        watch->buffers.items[i] = watch->buffers.items[--watch->buffers.count];
    }
}

int name_watch_open(struct name_watch *watch, const struct target *target, int cpus)
{
    watch->pattern = &target->comm;
    watch->by_cpu = (struct cpu_binder){watch_cpu, forget_cpu};
    return cpu_events_bind(target, cpus, &watch->by_cpu);
}

void name_watch_close(struct name_watch *watch)
{
    ARRAY_FOREACH (names, &watch->buffers)
        close_buffer(names);
    ARRAY_FREE(&watch->buffers);
}

static void add_if_match(const struct name_watch *watch, struct cursor *body, pid_list *matches)
{
    pid_t pid = cursor_u32(body), tid = cursor_u32(body);
    const char *name = cursor_string(body);

    /* A process outside our namespace has the id 0. */
    if (pid > 0 && pid == tid && name && comm_pattern_matches(watch->pattern, name))
        ARRAY_PUSH(matches, pid);
}

bool name_watch_read(struct name_watch *watch, pid_list *matches)
{
    struct perf_event_header header;
    struct cursor body;
    bool is_whole = true;

    ARRAY_FOREACH (names, &watch->buffers) {
        while (perf_event_buffer_peek(&names->buffer, &header, &body)) {
            if (header.type == PERF_RECORD_COMM)
                add_if_match(watch, &body, matches);
            is_whole &= header.type != PERF_RECORD_LOST;
            perf_event_buffer_pop(&names->buffer, &header);
        }
    }
    return is_whole;
}
