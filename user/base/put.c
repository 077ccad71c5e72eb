#include "base/put.h"

#define DECADE(tens)                                                                               \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

static const char digit_pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
    DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");

static unsigned significant_bits(uint64_t value)
{
    return 64 - __builtin_clzll(value | 1);
}

unsigned decimal_digits(uint64_t value)
{
    static const uint64_t powers[] = {0,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    /* 1233 / 4096 is log10(2), which gives the count or one less. */
    unsigned estimate = significant_bits(value) * 1233 / 4096;

    return estimate + (value >= powers[estimate]);
}

char *put_digits(char *at, uint64_t value)
{
    char *end = at + decimal_digits(value);

    for (char *pair = end; value >= 100; value /= 100)
        memcpy(pair -= 2, &digit_pairs[value % 100 * 2], 2);
    if (value >= 10)
        memcpy(at, &digit_pairs[value * 2], 2);
    else
        *at = (char)('0' + value);
    return end;
}

char *put_hex(char *at, uint64_t value)
{
    *at++ = '0';
    if (!value)
        return at;
    *at++ = 'x';

    char *end = at + (significant_bits(value) + 3) / 4;
    for (char *digit = end; value; value >>= 4)
        *--digit = "0123456789abcdef"[value & 15];
    return end;
}

char *put_octal(char *at, uint64_t value)
{
    char *end = at + 1 + (significant_bits(value | 010) + 2) / 3;

    for (char *digit = end; digit > at; value >>= 3)
        *--digit = (char)('0' + (value & 7));
    return end;
}
