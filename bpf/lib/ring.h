/* The ring that carries records to user space. The includer defines RING_BYTES, a power of two. */
#pragma once

#include "lib/loss.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} ring SEC(".maps");

/* The reader comes by on a timer, and is woken only each time this much more is waiting. */
#define WAKE_BYTES (RING_BYTES / 8)

#ifndef RING_LOSS_FLAGS
#define RING_LOSS_FLAGS 0
#endif

static __u64 ring_level;

static __always_inline __u64 ring_wakeup_flag(void)
{
    __u64 level = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) / WAKE_BYTES;
    __u64 before = ring_level;

    if (level != before)
        ring_level = level;
    return level > before ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Puts a record of the loss where it happened: before the first record that fits again. */
static __noinline bool ring_send_loss(__u32 reason)
{
    struct lost_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);

    if (!record)
        return false;
    record->header = (struct record_header){
        .kind = RECORD_LOST,
        .flags = RING_LOSS_FLAGS,
        .size = sizeof(*record),
        .time = bpf_ktime_get_ns(),
    };
    record->reason = reason;
    record->reserved = 0;
    record->count = __sync_lock_test_and_set(&losses[reason], 0);
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return true;
}

/* Sends a record, or counts its loss under `reason` and returns false. */
static __always_inline bool ring_send(void *record, __u64 size, enum loss_reason reason)
{
    if ((losses[reason] && !ring_send_loss(reason)) ||
        bpf_ringbuf_output(&ring, record, size, ring_wakeup_flag())) {
        count_loss(reason);
        return false;
    }
    return true;
}
