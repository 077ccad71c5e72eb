/*
 * Writes text into room that the caller has reserved, so that a value of several pieces needs one
 * check for room. Each function returns the end of what it wrote.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/macros.h"

/* The most that a number takes, in any base, with its sign or prefix. */
#define NUMBER_BYTES 24

/* Most text is a short name, which two overlapping moves copy for less than a call costs. */
static ALWAYS_INLINE char *put_bytes(char *at, const void *bytes, size_t size)
{
    const char *from = bytes;

    if (__builtin_constant_p(size) || size > 16) {
        memcpy(at, from, size);
    } else if (size >= 8) {
        memcpy(at, from, 8);
        memcpy(at + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(at, from, 4);
        memcpy(at + size - 4, from + size - 4, 4);
    } else if (size) {
        at[0] = from[0];
        at[size / 2] = from[size / 2];
        at[size - 1] = from[size - 1];
    }
    return at + size;
}

unsigned decimal_digits(uint64_t value);
char *put_digits(char *at, uint64_t value);

static inline char *put_unsigned(char *at, uint64_t value)
{
    if (value >= 10)
        return put_digits(at, value);
    *at = (char)('0' + value);
    return at + 1;
}

static inline char *put_signed(char *at, int64_t value)
{
    if (value >= 0)
        return put_unsigned(at, value);
    *at = '-';
    return put_unsigned(at + 1, -(uint64_t)value);
}

/* As "%#x" does: zero has no prefix. */
char *put_hex(char *at, uint64_t value);
/* As "%#03o" does. */
char *put_octal(char *at, uint64_t value);
