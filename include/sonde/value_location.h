/* How a uprobe finds one scalar in the program that it has stopped, and what it found. */
#pragma once

#include "sonde/types.h"

enum value_base {
    VALUE_NOWHERE,
    VALUE_CONSTANT, /* zero, so that the offset is all */
    VALUE_REGISTER, /* `reg`, by its number in an instruction's encoding */
    VALUE_STACK,    /* the stack pointer */
    VALUE_PROBE,    /* the address of the probed instruction, for what moves with its file */
};

enum value_flag {
    VALUE_SIGNED = 1,
    VALUE_STRING = 2, /* the value is the address of text */
};

#define VALUE_MAX_LOADS 4

/*
 * Begin with base + offset + index * scale. Then, `loads` times, take what is in memory there and
 * add that load's addend. Of the result, keep `bits` bits from `shift` up.
 */
struct value_location {
    __s64 offset;
    __s32 addends[VALUE_MAX_LOADS];
    __u8 base;
    __u8 reg;
    __u8 index; /* a register like `reg`, unless `scale` is 0 */
    __s8 scale;
    __u8 loads;
    __u8 size; /* of the last load, 1 to 8 bytes. The others are of pointers. */
    __u8 shift;
    __u8 bits; /* 0 stands for 8 * size */
    __u8 flags;
    __u8 reserved[7];
};

/* Cuts the value out of the word that holds it, and extends its sign. */
static inline __u64 value_narrow(const struct value_location *location, __u64 word)
{
    __u32 spare = (64 - (location->bits ?: 8 * location->size)) & 63;

    word = word >> (location->shift & 63) << spare;
    return location->flags & VALUE_SIGNED ? (__u64)((__s64)word >> spare) : word >> spare;
}
