/*
 * Captures what a descriptor of the current task refers to. It takes no lock, so a rename at that
 * very moment may give a mix of the two paths. Include it after lib/capture.h and lib/target.h.
 */
#pragma once

#include "files.h"
#include "lib/netlink.h"

#include <bpf/bpf_endian.h>

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define NAME_BYTES 256
#define PATH_BYTES 4096
#define PATH_STEPS (PATH_BYTES / 2)
#define UNIX_PATH_BYTES 108
#define PIDFD_NAME 0x005d64666469705bULL /* "[pidfd]" */

/* Returns whether it could. */
static __always_inline bool add_name(struct capture_walk *walk, const void *name)
{
    if (walk->used > CAPTURE_STREAM_ROOM)
        walk_make_room(walk);

    __u64 used = walk->used;
    barrier_var(used);
    if (used > CAPTURE_STREAM_ROOM)
        return false;

    long size = bpf_probe_read_kernel_str(walk->stream + used, NAME_BYTES, name);
    if (size <= 0)
        return false;
    walk->used += size;
    walk->current.length += size;
    return true;
}

static __always_inline struct mount *mount_of(struct vfsmount *inner)
{
    return (void *)inner - bpf_core_field_offset(struct mount, mnt);
}

/* Moves the walk's place one step towards the root, and returns 1 to stop. */
static long climb(__u32 index, struct capture_walk **context)
{
    struct capture_walk *walk = *context;
    struct dentry *entry = (void *)walk->scan.entry;
    struct mount *mount = (void *)walk->scan.mount;
    struct dentry *parent = BPF_CORE_READ(entry, d_parent);
    bool tops_mount = entry == BPF_CORE_READ(mount, mnt.mnt_root);

    if (BPF_CORE_READ(mount, mnt_id) == (int)root_directory.mount_id &&
        (root_directory.inode ? BPF_CORE_READ(entry, d_inode, i_ino) == root_directory.inode
                              : tops_mount))
        goto at_root;
    if (tops_mount) {
        struct mount *outer = BPF_CORE_READ(mount, mnt_parent);

        if (outer == mount)
            goto at_root;
        walk->scan.entry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        walk->scan.mount = (__u64)outer;
        return 0;
    }
    if (parent == entry)
        goto at_root;
    walk->scan.entry = (__u64)parent;
    return walk->current.length > PATH_BYTES + sizeof(struct descriptor_record) ||
           !add_name(walk, BPF_CORE_READ(entry, d_name.name));

at_root:
    walk->current.status = CAPTURE_WHOLE;
    return 1;
}

static __always_inline void describe_socket(struct descriptor_record *record, struct sock *socket)
{
    struct sock_common *common = &socket->__sk_common;

    record->family = BPF_CORE_READ(common, skc_family);
    if (record->family == AF_INET || record->family == AF_INET6) {
        record->local_port = BPF_CORE_READ(common, skc_num);
        record->peer_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
    }
    if (record->family == AF_INET) {
        bpf_core_read(record->local_address, sizeof(__be32), &common->skc_rcv_saddr);
        bpf_core_read(record->peer_address, sizeof(__be32), &common->skc_daddr);
    } else if (record->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(record->local_address, sizeof(struct in6_addr), &common->skc_v6_rcv_saddr);
        bpf_core_read(record->peer_address, sizeof(struct in6_addr), &common->skc_v6_daddr);
    } else if (record->family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
        record->peer_inode = BPF_CORE_READ((struct unix_sock *)socket, peer, sk_socket, file,
                                           f_path.dentry, d_inode, i_ino);
    } else if (record->family == AF_NETLINK) {
        record->protocol = BPF_CORE_READ(socket, sk_protocol);
        record->id = BPF_CORE_READ((struct netlink_sock *)socket, portid);
    }
}

static __always_inline void add_unix_address(struct capture_walk *walk, struct unix_sock *socket)
{
    struct unix_address *address = BPF_CORE_READ(socket, addr);
    __u64 size = BPF_CORE_READ(address, len) - sizeof(__u16);
    __u64 used = walk->used;

    barrier_var(size);
    barrier_var(used);
    if (size > UNIX_PATH_BYTES + 1 || used > CAPTURE_STREAM_ROOM + NAME_BYTES ||
        bpf_probe_read_kernel(walk->stream + used, size,
                              (void *)address + bpf_core_field_offset(address->name) +
                                  sizeof(__u16)))
        return;
    walk->used += size;
    walk->current.length += size;
}

/* The process of a pidfd, or 0 if it is gone or the file is none. */
static __always_inline __u32 process_of(struct file *file, struct inode *inode, __u32 magic,
                                        const void *name)
{
    struct pid___files *pid = NULL;
    __u64 word = 0;

    if (magic == MAGIC_OF_PIDFDS)
        pid = BPF_CORE_READ(inode, i_private);
    else if (magic == MAGIC_OF_ANONYMOUS && !bpf_probe_read_kernel(&word, sizeof(word), name) &&
             word == PIDFD_NAME)
        pid = BPF_CORE_READ(file, private_data);

    __u64 link = pid ? (__u64)BPF_CORE_READ(pid, tasks[0].first) : 0;
    if (!link)
        return 0;
    return tid_in_namespace(link - bpf_core_field_offset(struct task_struct___files, pid_links),
                            target_settings.pid_namespace);
}

/* Completes the record of a file that has no path, and adds its name. */
static __always_inline void add_pseudo_file(struct capture_walk *walk,
                                            struct descriptor_record *record, struct file *file,
                                            struct dentry *entry)
{
    struct inode *inode = BPF_CORE_READ(entry, d_inode);
    const void *name = BPF_CORE_READ(entry, d_name.name);
    struct sock *socket = NULL;

    record->flags = DESCRIPTOR_PSEUDO;
    record->id = process_of(file, inode, record->magic, name);
    if (record->magic == MAGIC_OF_NAMESPACES) {
        struct ns_common___files *namespace = BPF_CORE_READ(inode, i_private);

        name = BPF_CORE_READ(namespace, ops, name);
    } else if (record->magic == MAGIC_OF_SOCKETS) {
        struct socket *outer = BPF_CORE_READ(file, private_data);

        socket = BPF_CORE_READ(outer, sk);
        describe_socket(record, socket);
    }

    bool is_unix = record->family == AF_UNIX && bpf_core_type_exists(struct unix_sock);
    if (add_name(walk, name) && is_unix)
        add_unix_address(walk, (struct unix_sock *)socket);
}

__noinline int walk_descriptor(struct capture_walk *walk, int fd)
{
    struct task_struct___files *task = (void *)bpf_get_current_task();
    struct file *file = fd < 0 ? NULL : file_of(fd);

    if (!walk || (fd >= 0 && !file))
        return 0;

    struct path *path = file ? &file->f_path : &BPF_CORE_READ(task, fs)->pwd;
    struct dentry *entry = BPF_CORE_READ(path, dentry);
    struct mount *mount = mount_of(BPF_CORE_READ(path, mnt));
    struct inode *inode = BPF_CORE_READ(entry, d_inode);
    __u64 used = walk->used;

    barrier_var(used);
    if (!inode || used > CAPTURE_STREAM_ROOM)
        return 0;

    struct descriptor_record *record = (void *)(walk->stream + used);
    *record = (struct descriptor_record){
        .inode = BPF_CORE_READ(inode, i_ino),
        .magic = BPF_CORE_READ(inode, i_sb, s_magic),
        .device = BPF_CORE_READ(inode, i_rdev),
        .mode = BPF_CORE_READ(inode, i_mode),
    };
    walk->used += sizeof(*record);
    walk->current.length = sizeof(*record);

    if (BPF_CORE_READ(entry, d_op, d_dname) && entry != BPF_CORE_READ(mount, mnt.mnt_root)) {
        add_pseudo_file(walk, record, file, entry);
        return 0;
    }
    if (!BPF_CORE_READ(entry, d_hash.pprev) && BPF_CORE_READ(entry, d_parent) != entry)
        record->flags = DESCRIPTOR_DELETED;
    walk->scan.entry = (__u64)entry;
    walk->scan.mount = (__u64)mount;
    walk->current.status = CAPTURE_CUT;
    bpf_loop(PATH_STEPS, climb, &(struct capture_walk *){walk}, 0);
    return 0;
}
