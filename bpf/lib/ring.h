/* The ring that carries records to user space. The includer defines RING_BYTES, a power of two. */
#pragma once

#include "lib/loss.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} ring SEC(".maps");

/* The reader comes by on a timer, and is woken only each time this much more is waiting. */
#define WAKE_BYTES (RING_BYTES / 8)

static __always_inline bool ring_try_send(void *record, __u64 size)
{
    __u64 waiting = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
    bool wake = waiting % WAKE_BYTES + size + 8 >= WAKE_BYTES;

    return !bpf_ringbuf_output(&ring, record, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Puts a record of the loss where it happened: before the first record that fits again. */
static __noinline bool ring_send_loss(__u32 reason)
{
    struct lost_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);

    if (!record)
        return false;
    record->header = (struct record_header){
        .kind = RECORD_LOST,
        .size = sizeof(*record),
        .time = bpf_ktime_get_ns(),
    };
    record->reason = reason;
    record->reserved = 0;
    record->count = __sync_lock_test_and_set(&losses[reason], 0);
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return true;
}

/* Sends a record, or counts its loss under `reason`. */
static __always_inline void ring_send(void *record, __u64 size, enum loss_reason reason)
{
    if ((losses[reason] && !ring_send_loss(reason)) || !ring_try_send(record, size))
        count_loss(reason);
}
