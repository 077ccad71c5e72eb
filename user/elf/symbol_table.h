/* Named ranges of addresses, from any source. All zeroes is an empty table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/strbuf.h"

struct symbol {
    uint64_t address;
    uint64_t size;
    uint64_t reach;    /* the furthest end of this symbol and all before it */
    size_t name;       /* an offset into `names` */
    unsigned rank;     /* of the names for one range, the lowest rank is shown */
    uint32_t is_ifunc; /* the code only picks the function that runs under this name */
};

struct symbol_table {
    ARRAY(struct symbol) symbols;
    struct strbuf names;
};

/* A symbol without a size is left out, since nothing says where it ends. */
void symbol_table_add(struct symbol_table *table, uint64_t address, uint64_t size, const char *name,
                      size_t name_length, unsigned rank);

/* A function of which only the bounds are known. Its name is empty, at an offset of its own. */
void symbol_table_add_unnamed(struct symbol_table *table, uint64_t address, uint64_t size);

/* Call it after the last addition and before the first search. */
void symbol_table_sort(struct symbol_table *table);

/* The innermost symbol that holds the address, or NULL. Never merely the nearest. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

bool symbol_table_defines(const struct symbol_table *table, const char *name);

static inline const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
    return table->names.data + symbol->name;
}

void symbol_table_free(struct symbol_table *table);
