/* Binds sonde/capture_walk.h to BPF: the current task's memory, and the ring. */
#pragma once

#include "lib/ring.h"
#include "sonde/capture_state.h"

/* Filled by user space before the programs attach. */
struct capture_step steps[CAPTURE_STEPS];

#define WALK_FUNCTION __noinline
#define WALK_BARRIER(variable) barrier_var(variable)
#define walk_step(walk, index) (&steps[index])
#define walk_read(walk, to, size, address) bpf_probe_read_user(to, size, (const void *)(address))
#define walk_read_string(walk, to, size, address)                                                  \
    bpf_probe_read_user_str(to, size, (const void *)(address))
#define walk_repeat(function, walk, most)                                                          \
    bpf_loop(most, repeat_##function, &(struct capture_walk *){walk}, 0)

static long repeat_walk_piece(__u32 index, struct capture_walk **walk);
static long repeat_walk_one_step(__u32 index, struct capture_walk **walk);

static __always_inline void send_walk_record(struct capture_walk *walk, enum loss_reason reason)
{
    __u64 size = walk->record.header.size;

    barrier_var(size);
    if (size <= sizeof(walk->record) + sizeof(walk->stream))
        ring_send(&walk->record, size, reason);
}

#define walk_send(walk) send_walk_record(walk, LOSS_ARGUMENTS)

#include "sonde/capture_walk.h"

static long repeat_walk_piece(__u32 index, struct capture_walk **walk)
{
    return !walk_piece(*walk);
}

static long repeat_walk_one_step(__u32 index, struct capture_walk **walk)
{
    return !walk_one_step(*walk);
}
