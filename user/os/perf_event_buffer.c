#include "os/perf_event_buffer.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_event_buffer_map(struct perf_event_buffer *buffer, int fd, size_t size)
{
    void *memory = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return -errno;
    *buffer = (struct perf_event_buffer){.control = memory, .size = size};
    return 0;
}

void perf_event_buffer_unmap(struct perf_event_buffer *buffer)
{
    if (buffer->control)
        munmap(buffer->control, getpagesize() + buffer->size);
    buffer->control = NULL;
    strbuf_free(&buffer->unwrapped);
}

bool perf_event_buffer_peek(struct perf_event_buffer *buffer, struct perf_event_header *header,
                            struct cursor *body)
{
    struct perf_event_mmap_page *control = buffer->control;
    const char *data = (const char *)control + control->data_offset;
    size_t at = control->data_tail & (buffer->size - 1);

    if (__atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) == control->data_tail)
        return false;

    /* Records are aligned to the size of their header, so that never wraps. */
    memcpy(header, data + at, sizeof(*header));
    size_t before_wrap = LESSER(header->size, buffer->size - at);

    buffer->unwrapped.length = 0;
    strbuf_add(&buffer->unwrapped, data + at, before_wrap);
    strbuf_add(&buffer->unwrapped, data, header->size - before_wrap);
    *body = cursor_over(buffer->unwrapped.data, header->size);
    return cursor_take(body, sizeof(*header)) != NULL;
}

void perf_event_buffer_pop(struct perf_event_buffer *buffer, const struct perf_event_header *header)
{
    struct perf_event_mmap_page *control = buffer->control;

    __atomic_store_n(&control->data_tail, control->data_tail + header->size, __ATOMIC_RELEASE);
}
