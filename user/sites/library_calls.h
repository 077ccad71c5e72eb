/*
 * Finds the instructions by which a program calls into libraries. Each such call jumps through an
 * import's slot, either itself or by way of a PLT stub.
 */
#pragma once

#include "elf/imports.h"
#include "sites/code_map.h"

#define NO_STUB SIZE_MAX

struct library_stub {
    uint64_t entry;
    struct instruction jump;
    const struct import *import;
    size_t callers;
    /* Not every way to it is a known call that can be probed. */
    bool has_hidden_callers;
};

struct library_call {
    struct instruction instruction;
    const struct code_function *caller;
    const struct import *import; /* through a register, it is only the likely one */
    size_t stub;                 /* an index, or NO_STUB */
};

struct library_calls {
    ARRAY(struct library_stub) stubs;
    ARRAY(struct library_call) calls;
    /* One for each place that seems to jump through a slot, in bytes that cannot be trusted. */
    ARRAY(const struct import *) unsafe;
};

/* The result points into both arguments. */
void library_calls_find(const struct code_map *code, const struct imports *imports,
                        struct library_calls *found);
void library_calls_free(struct library_calls *found);
