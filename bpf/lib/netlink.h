/* Tells a netlink socket by its descriptor. It names few kernel types, as each slows the start. */
#pragma once

#include "files.h"

#define AF_NETLINK 16

static __always_inline struct file *file_of(__u32 fd)
{
    struct files_struct *files = bpf_get_current_task_btf()->files;
    void *table = BPF_CORE_READ(files, fdt);
    /* The table is of the same type as the one that is embedded. */
    __u32 embedded = bpf_core_field_offset(files->fdtab);
    struct file *file = NULL, **entries = NULL;
    __u32 count = 0;

    bpf_probe_read_kernel(&count, sizeof(count),
                          table + bpf_core_field_offset(files->fdtab.max_fds) - embedded);
    bpf_probe_read_kernel(&entries, sizeof(entries),
                          table + bpf_core_field_offset(files->fdtab.fd) - embedded);
    if (fd < count)
        bpf_probe_read_kernel(&file, sizeof(file), entries + fd);
    return file;
}

/* Less than zero for any other descriptor. */
__noinline int netlink_protocol_of(__u32 fd)
{
    struct file *file = file_of(fd);
    struct socket *socket = file ? BPF_CORE_READ(file, private_data) : NULL;
    struct sock *inner = socket ? BPF_CORE_READ(socket, sk) : NULL;

    /* Only a socket's private data points back at its file. */
    if (!inner || BPF_CORE_READ(inner, __sk_common.skc_family) != AF_NETLINK ||
        BPF_CORE_READ(socket, file) != file)
        return -1;
    return BPF_CORE_READ(inner, sk_protocol);
}
