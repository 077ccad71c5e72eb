#include "base/strbuf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

void strbuf_free(struct strbuf *buffer)
{
    free(buffer->data);
    *buffer = (struct strbuf){};
}

void strbuf_grow(struct strbuf *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 4 - buffer->length)
        alloc_failed();
    buffer->capacity = GREATER(2 * buffer->capacity, buffer->length + extra + 64);
    buffer->data = alloc_resize(buffer->data, buffer->capacity, 1);
}

void strbuf_add_padded(struct strbuf *buffer, uint64_t value, unsigned width, char fill)
{
    char *at = strbuf_reserve(buffer, (size_t)width + NUMBER_BYTES);

    for (unsigned length = decimal_digits(value); length < width; length++)
        *at++ = fill;
    strbuf_commit(buffer, put_unsigned(at, value));
}

void strbuf_add_unsigned(struct strbuf *buffer, uint64_t value)
{
    strbuf_commit(buffer, put_unsigned(strbuf_reserve(buffer, NUMBER_BYTES), value));
}

void strbuf_add_signed(struct strbuf *buffer, int64_t value)
{
    strbuf_commit(buffer, put_signed(strbuf_reserve(buffer, NUMBER_BYTES), value));
}

void strbuf_add_hex(struct strbuf *buffer, uint64_t value)
{
    strbuf_commit(buffer, put_hex(strbuf_reserve(buffer, NUMBER_BYTES), value));
}

void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments)
{
    int error = errno; /* for %m */

    for (size_t room = 128;;) {
        char *end = strbuf_reserve(buffer, room);
        va_list copy;

        va_copy(copy, arguments);
        errno = error;
        int length = vsnprintf(end, room, format, copy);
        va_end(copy);
        if (length < 0)
            alloc_failed();
        if ((size_t)length < room) {
            buffer->length += length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void strbuf_printf(struct strbuf *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    strbuf_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void strbuf_splice(struct strbuf *buffer, size_t offset, size_t size, const char *text)
{
    size_t length = strlen(text);

    strbuf_reserve(buffer, length);
    memmove(buffer->data + offset + length, buffer->data + offset + size,
            buffer->length - offset - size);
    memmove(buffer->data + offset, text, length);
    buffer->length += length - size;
}
