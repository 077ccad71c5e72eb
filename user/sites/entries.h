/* Every function of a binary that is entered by a call, named or not, and how calls reach them. */
#pragma once

#include "arch/instruction.h"
#include "base/intern.h"
#include "sites/function_list.h"

typedef ARRAY(const char *) glob_list;

/* All zeroes is an empty one. */
struct entries {
    const struct binary *binary;
    ARRAY(struct listed_function) functions; /* by address */
    struct function_list named;
    struct interner made_names;
};

/* A function without a symbol is named `module`+0xSTART. */
void entries_read(const struct binary *binary, const char *module, struct entries *entries);
void entries_free(struct entries *entries);

bool entry_matches(const struct listed_function *function, const glob_list *globs);

/* Fails unless the file holds an instruction there. */
bool entries_decode(const struct entries *entries, uint64_t address,
                    struct instruction *instruction);

/*
 * The start of the function that reached `callee` by a tail call, or 0 if it was called.
 * `previous` is the function that was last seen entered with the same frame, or 0.
 */
uint64_t entries_find_jumper(const struct entries *entries, uint64_t return_address,
                             uint64_t previous, uint64_t callee);
