/* One call's record while it is being built. sonde/capture_walk.h fills it. */
#pragma once

#include "sonde/capture_plan.h"

/* With the rest of a thread's state, the stream fits in one page of kernel memory. */
#define CAPTURE_STREAM_BYTES 3584
#define CAPTURE_PIECE_BYTES 2048
#define CAPTURE_SHORT_BYTES 40  /* enough for a string at the default limit */
#define CAPTURE_PAGE_BYTES 4096 /* the smallest on any architecture */
#define CAPTURE_TRAILER_ROOM (RECORD_ALIGNMENT + sizeof(struct capture_trailer))
/* While no more than this is used, a piece and its trailer are sure to fit. */
#define CAPTURE_STREAM_ROOM                                                                        \
    (CAPTURE_STREAM_BYTES - CAPTURE_PIECE_BYTES - CAPTURE_TRAILER_ROOM - RECORD_ALIGNMENT)

/* A word at any address. */
typedef __u64 __attribute__((aligned(1), may_alias)) capture_word;

struct capture_level {
    __u64 element;
    __u64 left;
};

/* The search for descriptors in a step's memory, which goes on while `position` is before `end`. */
struct descriptor_scan {
    __u64 address;
    __u32 position;
    __u32 end;
    __u64 rights_end;   /* of the control message's descriptors */
    __u64 entry, mount; /* how far up its path BPF has followed one */
};

struct capture_walk {
#ifdef WALK_DESCRIPTORS
    struct descriptor_scan scan;
#endif
    struct capture_level levels[CAPTURE_DEPTH];
    struct capture_trailer current;
    __u64 stack_pointer;
    __u64 scratch;
    __u64 left; /* bytes still to copy of the current capture */
    __u32 unit;
    __u32 used; /* of `stream` */
    __u32 next_step;
    __u8 shape;
    __u8 source;
    __u8 on_netlink;
    __u8 failed;  /* the call did, so most exit steps are skipped */
    __u8 faulted; /* a read did, so the entry steps deserve a second try at exit */
    struct syscall_record record;
    __u8 stream[CAPTURE_STREAM_BYTES];
};
