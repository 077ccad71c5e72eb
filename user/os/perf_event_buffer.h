/* Reads the buffer into which perf events write their records. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/strbuf.h"

struct perf_event_buffer {
    struct perf_event_mmap_page *control;
    size_t size;
    struct strbuf unwrapped;
};

/* `size` is a power of two, and at least a page. */
int perf_event_buffer_map(struct perf_event_buffer *buffer, int fd, size_t size);
void perf_event_buffer_unmap(struct perf_event_buffer *buffer);

/* The oldest record's header and what follows that. Returns false if there is none. */
bool perf_event_buffer_peek(struct perf_event_buffer *buffer, struct perf_event_header *header,
                            struct cursor *body);

/* Gives the oldest record's space back to the kernel. */
void perf_event_buffer_pop(struct perf_event_buffer *buffer,
                           const struct perf_event_header *header);
