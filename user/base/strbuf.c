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
    unsigned digits = 1;

    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digits++;

    unsigned length = GREATER(digits, width);
    char *start = strbuf_reserve(buffer, length);
    char *at = start + length;

    for (; digits; digits--, value /= 10)
        *--at = '0' + value % 10;
    while (at > start)
        *--at = fill;
    buffer->length += length;
}

void strbuf_add_unsigned(struct strbuf *buffer, uint64_t value)
{
    if (value < 10)
        strbuf_add_char(buffer, '0' + value);
    else
        strbuf_add_padded(buffer, value, 0, 0);
}

void strbuf_add_signed(struct strbuf *buffer, int64_t value)
{
    if (value < 0)
        strbuf_add_char(buffer, '-');
    strbuf_add_unsigned(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void strbuf_add_hex(struct strbuf *buffer, uint64_t value)
{
    if (!value) {
        strbuf_add_char(buffer, '0');
        return;
    }

    unsigned length = 2 + (67 - __builtin_clzll(value)) / 4;
    char *start = strbuf_reserve(buffer, length);

    start[0] = '0';
    start[1] = 'x';
    for (char *at = start + length; value; value >>= 4)
        *--at = "0123456789abcdef"[value & 15];
    buffer->length += length;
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
