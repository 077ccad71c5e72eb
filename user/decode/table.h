/* The syscall table, by slot. The rows themselves are in decode/family/. */
#pragma once

#include "decode/row.h"

/* NULL for a number that is no syscall. */
const char *table_name(uint32_t slot);
/* For a name that the ABI is known to have. */
uint32_t table_slot_named(enum syscall_abi abi, const char *name);
/* Never NULL: a call without a row of its own gets one with six numbers. */
const struct syscall_row *table_row(uint32_t slot);
/* The variant of the slot's row that these arguments select, or the row itself. */
const struct syscall_row *table_variant(uint32_t slot, const uint64_t *args);

/* For a multiplexer's slot and first argument, the slot of the call that it makes. Else `slot`. */
uint32_t table_subcall_slot(uint32_t slot, uint64_t first_argument);

static inline bool table_is_multiplexer(uint32_t slot)
{
    const struct selector *selector = slot >= SYSCALL_NUMBERS ? table_row(slot)->selector : NULL;

    return selector && selector->names_call;
}

/* Says in the plan which arguments select the row's variants. */
void table_set_selector(const struct syscall_row *row, struct capture_plan *plan);

static inline uint32_t slot_of_record(const struct syscall_record *record)
{
    return syscall_slot(record->header.flags & SYSCALL_COMPAT ? ABI_COMPAT : ABI_NATIVE,
                        record->number);
}
