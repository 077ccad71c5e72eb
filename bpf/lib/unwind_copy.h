/* Sends a stack that the kernel cannot finish, with the rest of its memory. Part of lib/unwind.h.
 */
#pragma once

#define COPY_PAGE_BYTES 4096
#define MAX_COPY_BYTES (256 * 1024)
/* Of a stack whose top is unknown: a coroutine's, or a signal handler's own. */
#define UNBOUNDED_COPY_BYTES (64 * 1024)
#define MAX_STACK_BYTES (1024 * 1024 * 1024)

/* Sets the copy's bounds. They shrink as the ring fills, so that it keeps room for other records.
 */
UNWIND_STEP int walk_bound_copy(struct walk *walk)
{
    if (!walk)
        return 0;

    __u64 lowest = walk->state.registers[REGISTER_SP] - RED_ZONE_BYTES;
    __u64 start = walk->copy_address = lowest & -COPY_PAGE_BYTES;
    /* User space may have made the ring smaller. */
    __u64 room =
        (bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) - bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA)) /
        4;
    __u64 size = walk->state.first_frame - start;

    /* C libraries put a thread's control block just above its stack. */
    if (size > walk->thread_pointer - start)
        size = walk->thread_pointer - start;
    size = size > MAX_STACK_BYTES ? UNBOUNDED_COPY_BYTES : size + COPY_PAGE_BYTES;
    if (size > MAX_COPY_BYTES)
        size = MAX_COPY_BYTES;
    walk->copy_size = (size > room ? room : size) & -COPY_PAGE_BYTES;
    return 0;
}

/* Returns whether it was sent. A page that cannot be read is left as zeroes. */
UNWIND_STEP int walk_send_unfinished(struct walk *walk)
{
    struct bpf_dynptr slot;

    if (!walk)
        return false;
    walk_bound_copy(walk);

    __u64 at = (RAW_STACK_FIXED_WORDS + walk->stack.samples.depth) * sizeof(__u64);
    if (at > sizeof(walk->stack_words) || !walk->copy_size)
        return false;

    walk->stack.header.size = at + sizeof(struct stack_copy) + walk->copy_size;
    if (bpf_ringbuf_reserve_dynptr(&ring, walk->stack.header.size, 0, &slot)) {
        bpf_ringbuf_discard_dynptr(&slot, 0);
        return false;
    }
    walk->stack.header.kind = RECORD_UNFINISHED_STACK;
    bpf_dynptr_write(&slot, 0, walk->stack_words, at, 0);
    bpf_dynptr_write(&slot, at, &walk->state, sizeof(struct stack_copy), 0);
    at += sizeof(struct stack_copy);

    for (__u64 done = 0; done < MAX_COPY_BYTES; done += COPY_PAGE_BYTES) {
        void *page = bpf_dynptr_data(&slot, at + done, COPY_PAGE_BYTES);

        if (!page)
            break;
        bpf_probe_read_user(page, COPY_PAGE_BYTES, (void *)(walk->copy_address + done));
    }
    bpf_ringbuf_submit_dynptr(&slot, ring_wakeup_flag());
    return true;
}
