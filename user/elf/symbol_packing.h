/* A symbol table as bytes, for the reply of an isolated job. */
#pragma once

#include "base/cursor.h"
#include "elf/symbol_table.h"

void symbol_table_pack(const struct symbol_table *table, struct strbuf *bytes);

/* Fills an empty table. Fails with -EBADMSG, and leaves it empty, unless it is safe to search. */
int symbol_table_unpack(struct cursor *bytes, struct symbol_table *table);
