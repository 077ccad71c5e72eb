/* What is known of a function's frame at one instruction, and how each instruction changes that. */
#pragma once

#include "arch/instruction.h"
#include "sonde/unwind_table.h"

#define SLOT_UNTOUCHED 0 /* the register still holds the caller's value */
#define SLOT_LOST (-1)

/* Depths are bytes below the CFA, and 0 if unknown. It has no padding, so it can be interned. */
struct frame_shape {
    int32_t sp_depth;
    int32_t fp_depth;
    int32_t slots[SAVED_RETURN]; /* the depth at which each of the caller's registers is saved */
    uint16_t is_outermost;
    uint16_t made_syscall; /* so it may be a new thread */
};

extern const struct frame_shape shape_on_entry;

/* Makes the shape that of the next instruction. */
void shape_follow(struct frame_shape *shape, const struct instruction *instruction);
struct unwind_rule shape_rule(const struct frame_shape *shape);

/* Whether the ABI allows a call with this shape. */
bool shape_is_aligned(const struct frame_shape *shape);
/* Whether it is the shape in which a function or a PLT stub may jump through a pointer. */
bool shape_fits_stub(const struct frame_shape *shape);

bool instruction_is_padding(const struct instruction *instruction);

/* The length of the code that returns from a signal handler, if `code` begins with it; or 0. */
size_t signal_return_length(struct cursor code);
extern const struct unwind_rule signal_return_rule;
