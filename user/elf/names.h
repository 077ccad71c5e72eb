/* All that a profile can say of a binary's functions, short of reading DWARF. */
#pragma once

#include "elf/symbols.h"

/*
 * Fills an empty table from the symbol tables of the binary, its debug file and its MiniDebugInfo,
 * from Go's table, and with PLT stubs as "name@plt". A function that has only bounds, in .eh_frame,
 * gets an empty name. Returns -EBADMSG if some of that was malformed or too large; the table then
 * holds the rest.
 */
int names_read(const struct binary *binary, const struct debug_search *search,
               struct symbol_table *table);
