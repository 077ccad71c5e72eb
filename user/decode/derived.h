/*
 * Most calls of the 32-bit ABI are a native call under another name, or with its arguments in other
 * places. Their rows are derived from the native ones when the table is first used.
 */
#pragma once

#include "decode/describe.h"
#include "decode/row.h"

struct derived_argument {
    const struct type *type; /* NULL to take the base's */
    uint8_t position;        /* of the base's argument, from 1 */
    bool is_wide;            /* it has 64 bits: the high half is in the next register */
};

struct derived_row {
    const char *name;
    const char *base; /* a native call, which gives the classes and the result */
    struct derived_argument args[SYSCALL_ARGS]; /* none if they are the base's */
    bool in_memory; /* its only register points to the base's arguments */
};

/* One of the calls that a number in the first argument of another stands for. */
struct subcall {
    uint32_t number;
    const char *name;
    const char *base;
    /*
     * The register of each of the base's arguments. With none, the second register points to
     * `count` of them, or to all if that is 0.
     */
    uint8_t registers[SYSCALL_ARGS];
    uint8_t count;
};

struct multiplexer {
    const struct subcall *subcalls;
    struct syscall_variant *variants; /* filled from them, so with room for as many */
};

/* clang-format off */
#define OWN(type) {type}
#define BASE(index) {NULL, (index) + 1}
#define WIDE(index) {NULL, (index) + 1, true}, OWN(&type_unused)
/* clang-format on */

/* From the architecture's folder. Every list ends with an empty entry. */
extern const struct derived_row derived_rows[];
extern const struct multiplexer multiplexers[];

/* These need the native rows. What they allocate lasts as long as the table. */
const struct syscall_row *derive_row(const struct derived_row *derived);
void derive_variants(const struct multiplexer *multiplexer);
