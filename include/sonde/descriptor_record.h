/* What an open descriptor refers to. It is a capture whose address is the descriptor's number. */
#pragma once

#include "sonde/types.h"

#define WORKING_DIRECTORY_FD (-100) /* AT_FDCWD */

/* The file systems whose files have no path. Older headers lack some. */
#define MAGIC_OF_PIPES 0x50495045
#define MAGIC_OF_SOCKETS 0x534f434b
#define MAGIC_OF_ANONYMOUS 0x09041934
#define MAGIC_OF_PIDFDS 0x50494446
#define MAGIC_OF_NAMESPACES 0x6e736673
#define MAGIC_OF_DMA_BUFFERS 0x444d4142

enum descriptor_flags {
    DESCRIPTOR_DELETED = 1 << 0,
    DESCRIPTOR_PSEUDO = 1 << 1,  /* it has one name, which its file system makes a label of */
    DESCRIPTOR_LITERAL = 1 << 2, /* it has one name, which is all that procfs shows */
};

/*
 * The names on the file's path follow, leaf first, each with its terminator. A socket's one name is
 * its protocol's, and a Unix socket's address follows that. The capture is CAPTURE_CUT if the names
 * stop short of the root, and empty if the descriptor is not open.
 */
struct descriptor_record {
    __u64 inode;
    __u64 peer_inode; /* of a Unix socket */
    __u32 magic;
    __u32 device; /* the major number, then DEVICE_MINOR_BITS of the minor */
    __u32 id;     /* a pidfd's process, or a netlink socket's port */
    __u16 mode;
    __u16 flags;
    __u16 family;
    __u16 protocol;
    __u16 local_port;
    __u16 peer_port;
    __u8 local_address[16];
    __u8 peer_address[16];
};

#define DEVICE_MINOR_BITS 20

/* The directory at which paths begin: sonde's own root, as when it reads a link in procfs. */
struct root_directory {
    __u64 inode; /* 0 for the top of the mount, since btrfs repeats that number further down */
    __u64 mount_id;
};
