#include "probe/uprobe_syscall.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "os/procfs.h"

#define REFERENCE_COUNTER_SHIFT 32

/* The part of union bpf_attr that BPF_LINK_CREATE reads for this kind of link. */
struct multi_link_attributes {
    __u32 program;
    __u32 target;
    __u32 attach_type;
    __u32 link_flags;
    __u64 path;
    __u64 offsets;
    __u64 reference_counters;
    __u64 cookies;
    __u32 count;
    __u32 flags;
    __u32 pid;
    __u32 reserved;
};

int uprobe_open_event(const char *path, __u64 offset, __u32 semaphore, pid_t pid)
{
    CLEANUP(strbuf_free) struct strbuf type = {};
    int error = procfs_read(&type, "/sys/bus/event_source/devices/uprobe/type");

    if (error)
        return error;

    struct perf_event_attr attributes = {
        .type = strtoul(type.data, NULL, 10),
        .size = sizeof(attributes),
        .config = (__u64)semaphore << REFERENCE_COUNTER_SHIFT,
        .uprobe_path = (uintptr_t)path,
        .probe_offset = offset,
    };
    int fd = syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int uprobe_open_multi_link(int program, const char *path, const __u64 *offsets,
                           const __u64 *semaphores, const __u64 *cookies, size_t count, pid_t pid)
{
    struct multi_link_attributes attributes = {
        .program = program,
        .attach_type = UPROBE_MULTI_ATTACH_TYPE,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .reference_counters = (uintptr_t)semaphores,
        .cookies = (uintptr_t)cookies,
        .count = count,
        .pid = pid,
    };
    int fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

    return fd < 0 ? -errno : fd;
}
