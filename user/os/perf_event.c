#include "os/perf_event.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "os/procfs.h"

/* Best first. */
static const struct sampling_event events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
};

static int open_event(struct perf_event_attr attributes, int whose, int cpu, unsigned long flags)
{
    attributes.size = sizeof(attributes);

    int fd =
        syscall(SYS_perf_event_open, &attributes, whose, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int perf_event_open(struct perf_event_attr attributes, pid_t tid, int cpu)
{
    return open_event(attributes, tid, cpu, 0);
}

int perf_event_open_on_cpu(struct perf_event_attr attributes, int cgroup, int cpu)
{
    return open_event(attributes, cgroup, cpu, cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

const struct sampling_event *perf_event_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (strcmp(events[i].name, name) == 0)
            return &events[i];
    return NULL;
}

struct perf_event_attr perf_event_sampling(const struct sampling_event *event, uint64_t frequency)
{
    return (struct perf_event_attr){
        .type = event->type,
        .config = event->config,
        .freq = true,
        .sample_freq = frequency,
        .disabled = true,
    };
}

int perf_event_try(const struct sampling_event *event)
{
    AUTO_CLOSE int fd = perf_event_open(perf_event_sampling(event, 1), 0, PERF_EVENT_ANY_CPU);

    return LESSER(fd, 0);
}

int perf_event_best(const struct sampling_event **event)
{
    int error = -ENOENT;

    for (size_t i = 0; error && i < COUNT_OF(events); i++) {
        *event = &events[i];
        error = perf_event_try(*event);
    }
    return error;
}

uint64_t perf_event_max_frequency(void)
{
    CLEANUP(strbuf_free) struct strbuf text = {};

    if (procfs_read(&text, "/proc/sys/kernel/perf_event_max_sample_rate"))
        return UINT64_MAX;
    return strtoull(text.data, NULL, 10);
}
