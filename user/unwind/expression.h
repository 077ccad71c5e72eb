/* The few shapes of DWARF expression that compilers and linkers use to describe a frame. */
#pragma once

#include "base/cursor.h"

/* base + offset or, if it is indirect, the word at that address plus the addend. */
struct expression {
    uint64_t base; /* a register; REGISTER_COUNT for any other shape */
    int64_t offset;
    uint64_t addend;
    bool is_indirect;
    uint8_t stub_push; /* in a PLT: from this byte of each stub on, one more word is pushed */
};

struct expression expression_read(struct cursor code);
