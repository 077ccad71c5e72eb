/* Structures of the calls that the kernel headers we build with do not have yet. */
#pragma once

#include <stdint.h>

struct cache_range {
    uint64_t off, len;
};

struct cache_counts {
    uint64_t nr_cache, nr_dirty, nr_writeback, nr_evicted, nr_recently_evicted;
};

struct mount_request {
    uint32_t size, mnt_ns_fd;
    uint64_t mnt_id, param, mnt_ns_id;
};

/* A member that stands for text holds its offset from MOUNT_STRINGS. */
struct mount_status {
    uint32_t size, mnt_opts;
    uint64_t mask;
    uint32_t sb_dev_major, sb_dev_minor;
    uint64_t sb_magic;
    uint32_t sb_flags, fs_type;
    uint64_t mnt_id, mnt_parent_id;
    uint32_t mnt_id_old, mnt_parent_id_old;
    uint64_t mnt_attr, mnt_propagation, mnt_peer_group, mnt_master, propagate_from;
    uint32_t mnt_root, mnt_point;
    uint64_t mnt_ns_id;
    uint32_t fs_subtype, sb_source;
};
#define MOUNT_STRINGS 512

struct namespace_request {
    uint32_t size, spare;
    uint64_t ns_id;
    uint32_t ns_type, spare2;
    uint64_t user_ns_id;
};

/* The text of the context follows it. */
struct security_context {
    uint64_t id, flags, len, ctx_len;
};

struct attribute_value {
    uint64_t value;
    uint32_t size, flags;
};

struct file_attributes {
    uint64_t fa_xflags;
    uint32_t fa_extsize, fa_nextents, fa_projid, fa_cowextsize;
};

struct futex_waiter {
    uint64_t val, uaddr;
    uint32_t flags, reserved;
};
