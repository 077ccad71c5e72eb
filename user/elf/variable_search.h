/* Finds the variable that a name means at some address. Use it only in an isolated job. */
#pragma once

#include "base/nearest.h"
#include "elf/die_place.h"

struct variable_search {
    struct debug_scopes *scopes;
    const char *name;
    const char *file; /* that must declare it, or NULL */
    uint32_t frame;   /* as in struct debug_variable_query */

    struct nearest nearest;
    bool has_die;
    Dwarf_Die die; /* perhaps only a declaration, which gives the symbol its type */
    bool has_symbol;
    GElf_Sym symbol;
    struct binary *debug_file; /* which the caller frees */
};

/* Fails with DEBUG_NO_SUCH_NAME or DEBUG_AMBIGUOUS. */
enum debug_absence variable_find(struct variable_search *search);
/* Where the `size` bytes from `offset` in the variable that was found are. */
struct die_place variable_place(struct variable_search *search, uint64_t offset, uint64_t size);
