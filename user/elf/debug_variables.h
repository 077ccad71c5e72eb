/* Where variables are, from DWARF or else the symbol table. Each call runs one isolated job. */
#pragma once

#include "elf/debug_file.h"
#include "elf/debug_value.h"

struct debug_variable_query {
    /* A name, with any of *name, .member, ->member and [NUMBER]. A static may be file.c:name. */
    const char *expression;
    /*
     * Of the probed instruction. With 0, only variables with fixed addresses are found, and the
     * offset of a VALUE_PROBE is an address in the file.
     */
    uint64_t address;
    /* Whose locals: 1 for the function's, 2 for a call inlined in it... 0 for the innermost. */
    uint32_t frame;
};

/*
 * Fills one value for each query, named by its expression; free them either way. A variable known
 * only from its symbol is taken for a signed integer. Fails with an error for isolate_strerror().
 */
int debug_variables(const struct binary *binary, const struct debug_search *search,
                    const struct debug_variable_query *queries, size_t count,
                    struct debug_value *values);
