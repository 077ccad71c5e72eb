/* Builds the table of sonde/unwind_table.h from rules for ranges of code, given in any order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/intern.h"
#include "sonde/unwind_table.h"

/* 128 MiB of rows. libLLVM has a million. */
#define UNWIND_MAX_ROWS (32 << 20)

/* All zeroes is an empty one. */
struct unwind_table {
    union unwind_cell *cells;
    size_t count;
};

struct table_row {
    uint32_t start;
    uint32_t rule;
};

struct table_function {
    uint32_t start, end;
    uint32_t first_row, row_count;
};

/* All zeroes is an empty one. */
struct table_builder {
    ARRAY(struct table_function) functions;
    ARRAY(struct table_row) rows;
    struct interner rules;
    bool prefers_frame_pointers; /* makes rules by the stack pointer UNWIND_UNTIL_FRAMED */
    bool is_too_large;
};

/* Begins a range of file offsets. Of two that overlap, the one that starts later is dropped. */
void table_begin_function(struct table_builder *builder, uint64_t start, uint64_t size);

/* The rule holds from this far into the latest function. It replaces one at the same place. */
void table_add_rule(struct table_builder *builder, uint64_t from, const struct unwind_rule *rule);

/* By start. Add no rule afterwards, until another function has begun. */
void table_sort_functions(struct table_builder *builder);

/* Empties the builder. Fails with -EFBIG, and leaves the table empty, past the limits. */
int table_finish(struct table_builder *builder, struct unwind_table *table);

void unwind_table_free(struct unwind_table *table);
