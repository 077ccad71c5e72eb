/* The names of a binary's functions. */
#pragma once

#include "elf/debug_file.h"
#include "elf/symbol_table.h"

#define SYMBOL_NAME_MAX 4096

/*
 * Fills an empty table from .symtab and .dynsym and, for a stripped binary, from the debug file
 * with its build id under `debug_directory`. Returns -EBADMSG if some of that was malformed or too
 * large; the table then holds the rest.
 */
int symbols_read(const struct binary *binary, const char *debug_directory,
                 struct symbol_table *table);
