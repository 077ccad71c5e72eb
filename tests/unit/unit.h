/* cmocka, with the headers that it needs first, and seeded randomness for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

struct generator {
    unsigned short state[3];
};

static inline uint64_t random_bits(struct generator *generator)
{
    uint64_t high = (uint32_t)jrand48(generator->state);

    return high << 32 | (uint32_t)jrand48(generator->state);
}

static inline uint64_t random_below(struct generator *generator, uint64_t limit)
{
    return random_bits(generator) % limit;
}

static inline void random_fill(struct generator *generator, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = random_bits(generator);
}
