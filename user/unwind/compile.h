/* Turns all that a binary says about its frames into one table. */
#pragma once

#include "elf/debug_file.h"
#include "unwind/table.h"

/*
 * The table is empty if nothing describes the code, or the code is not this architecture's. Returns
 * -EBADMSG if some of it was malformed, and the table then holds the rest; or -EFBIG.
 */
int unwind_compile(const struct binary *binary, const struct debug_search *search,
                   struct unwind_table *table);
