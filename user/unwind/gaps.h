/* The code of a binary that a table being built does not describe yet. */
#pragma once

#include "elf/binary.h"
#include "unwind/table.h"

struct gap {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

/* Sorted by address, and none overlaps another. */
struct gaps {
    ARRAY(struct gap) list;
};

void gaps_find(const struct binary *binary, struct table_builder *builder, struct gaps *gaps);
/* The gap that holds the address, or NULL. */
const struct gap *gaps_at(const struct gaps *gaps, uint64_t address);
void gaps_free(struct gaps *gaps);
