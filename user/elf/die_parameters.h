/* A function's parameters, and where they are early in a call. Only for an isolated job. */
#pragma once

#include "elf/die_place.h"

#define DEBUG_MAX_PARAMETERS 256

struct die_parameters {
    Dwarf_Die declared[DEBUG_MAX_PARAMETERS];
    size_t count;
    bool is_variadic;
};

/* In the order of the source, with those that the compiler removed from this copy. */
void die_parameters_of(Dwarf_Die *function, struct die_parameters *parameters);

/* The child of `scope` that is a copy of `declared`, or else `declared` itself. */
Dwarf_Die die_copy_in(Dwarf_Die *scope, Dwarf_Die *declared);

/* As die_place_of(), but it knows that a frame holds nothing until the prologue has filled it. */
struct die_place die_place_of_variable(const struct debug_scopes *scopes, Dwarf_Die *variable,
                                       uint64_t offset, uint64_t size);
