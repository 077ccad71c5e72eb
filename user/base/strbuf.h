/* A growing run of bytes. All zeroes is an empty one. Only strbuf_string() adds a terminator. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"
#include "base/put.h"

struct strbuf {
    char *data;
    size_t length;
    size_t capacity;
};

void strbuf_free(struct strbuf *buffer);
RARELY_CALLED void strbuf_grow(struct strbuf *buffer, size_t extra);

/* Returns room for `extra` bytes at the end. The caller adds what it wrote to `length`. */
static inline char *strbuf_reserve(struct strbuf *buffer, size_t extra)
{
    if (UNLIKELY(buffer->capacity - buffer->length <= extra))
        strbuf_grow(buffer, extra);
    return buffer->data + buffer->length;
}

/* Keeps what was written into reserved room, up to `end`. */
static inline void strbuf_commit(struct strbuf *buffer, const char *end)
{
    buffer->length = end - buffer->data;
}

static inline void strbuf_add(struct strbuf *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(strbuf_reserve(buffer, size), bytes, size);
    buffer->length += size;
}

static inline void strbuf_add_string(struct strbuf *buffer, const char *text)
{
    strbuf_add(buffer, text, strlen(text));
}

static inline void strbuf_add_char(struct strbuf *buffer, char character)
{
    *strbuf_reserve(buffer, 1) = character;
    buffer->length++;
}

static inline void strbuf_add_repeated(struct strbuf *buffer, char character, size_t count)
{
    memset(strbuf_reserve(buffer, count), character, count);
    buffer->length += count;
}

/* Valid until the buffer next changes. */
static inline const char *strbuf_string(struct strbuf *buffer)
{
    *strbuf_reserve(buffer, 1) = '\0';
    return buffer->data;
}

/* Numbers for the paths that printf is too slow for. `width` pads on the left with `fill`. */
void strbuf_add_unsigned(struct strbuf *buffer, uint64_t value);
void strbuf_add_signed(struct strbuf *buffer, int64_t value);
void strbuf_add_padded(struct strbuf *buffer, uint64_t value, unsigned width, char fill);
/* As "%#x" does: zero has no prefix. */
void strbuf_add_hex(struct strbuf *buffer, uint64_t value);

void strbuf_printf(struct strbuf *buffer, const char *format, ...) PRINTF_LIKE(2);
void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Puts `text` in the place of the `size` bytes at `offset`. */
void strbuf_splice(struct strbuf *buffer, size_t offset, size_t size, const char *text);
