/* Where the architecture's ABI puts arguments and results. Use it only in an isolated job. */
#pragma once

#include "elf/die_place.h"

/* How much the earlier arguments of a call have taken. */
struct convention {
    unsigned integers, floats;
    uint64_t stack_bytes;
    bool is_lost; /* after a type that may be passed in more than one way */
    struct die_place caller_frame;
};

/* Begins a call, and returns the place of its result at a return. NULL stands for void. */
struct die_place convention_begin(struct convention *call, struct die_place caller_frame,
                                  Dwarf_Die *result_type);
/* Passes the next argument, and returns the place of its bytes from `offset` on. */
struct die_place convention_pass(struct convention *call, Dwarf_Die *type, uint64_t offset);

/* The caller's frame as a function's first instruction sees it. */
struct die_place convention_caller_frame(void);
/* Sets the base of `steps` to the register that DWARF gives this number. */
enum debug_absence convention_register(uint64_t number, struct value_location *steps);
/* Whether a relocation of this type fills a slot with the address of a variable. */
bool convention_is_data_slot(uint32_t relocation_type);
