#include "os/own_usage.h"

#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/intern.h"
#include "os/procfs.h"

/* Fields of /proc/PID/stat, numbered from 1. */
enum {
    STAT_NAME = 2,
    STAT_USER_TIME = 14,
    STAT_CHILDREN_SYSTEM_TIME = 17,
};

static uint64_t number_after(const char *text, const char *key)
{
    const char *at = strstr(text, key);

    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static void add_descriptors(struct own_usage *usage, struct strbuf *text)
{
    CLEANUP(pid_list_free) pid_list descriptors = {};
    CLEANUP(intern_free) struct interner maps = {};

    procfs_list_numbers("/proc/self/fd", &descriptors);
    ARRAY_FOREACH (fd, &descriptors) {
        if (procfs_read(text, "/proc/self/fdinfo/%d", *fd))
            continue;
        usage->descriptors++;

        /* Probes that share a map each hold a descriptor of it. */
        uint64_t id = number_after(text->data, "\nmap_id:");
        size_t seen = intern_count(&maps);
        if (id && intern(&maps, &id, sizeof(id)) == seen)
            usage->map_bytes += number_after(text->data, "\nmemlock:");
    }
}

struct own_usage own_usage_read(void)
{
    CLEANUP(strbuf_free) struct strbuf text = {};
    struct own_usage usage = {clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)};
    struct rusage children;

    if (getrusage(RUSAGE_CHILDREN, &children) == 0)
        usage.cpu_ns += ns_of(children.ru_utime) + ns_of(children.ru_stime);
    if (procfs_read(&text, "/proc/self/status") == 0)
        usage.resident_bytes = number_after(text.data, "\nVmRSS:") * 1024;
    add_descriptors(&usage, &text);
    return usage;
}

struct own_usage own_usage_of_child(pid_t pid)
{
    CLEANUP(strbuf_free) struct strbuf text = {};
    struct own_usage usage = {};
    const char *at = procfs_read(&text, "/proc/%d/stat", pid) ? NULL : strrchr(text.data, ')');

    for (int field = STAT_NAME + 1; at && field <= STAT_CHILDREN_SYSTEM_TIME; field++) {
        at = strchr(at + 1, ' ');
        if (at && field >= STAT_USER_TIME)
            usage.cpu_ns += strtoull(at, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    }
    if (procfs_read(&text, "/proc/%d/status", pid) == 0)
        usage.resident_bytes = number_after(text.data, "\nVmRSS:") * 1024;
    return usage;
}
