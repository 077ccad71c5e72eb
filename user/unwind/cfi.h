/* Runs DWARF's call frame instructions, and keeps of each row what a struct unwind_rule holds. */
#pragma once

#include "elf/eh_frame.h"
#include "unwind/table.h"

/*
 * Adds the entry's rules to the builder's latest function. Returns false if its instructions are
 * malformed; the rest of the function is then marked as unsupported.
 */
bool cfi_add_rules(const struct frame_entry *entry, struct table_builder *builder);
