/* From addresses to their files, lines and inlined functions, by DWARF. */
#pragma once

#include "elf/debug_info.h"
#include "elf/source_line.h"

/* Of a deeper chain, the innermost inlined functions are left out. */
#define SOURCE_MAX_LINES 256

struct source_place {
    size_t index;                    /* of its address */
    const struct source_line *lines; /* inlined functions from the innermost, then the real one */
    size_t count;                    /* at least 1 */
    uint64_t function_start, function_size; /* of the real one's part that holds it, or 0 */
};

/* The place is valid only during the call. */
typedef void source_visitor(void *context, const struct source_place *place);

/*
 * Visits each of the sorted addresses that the DWARF describes, once and in any order. Reads only
 * the units that hold them. Returns -EBADMSG if some of that was malformed, after visiting the
 * rest.
 */
int source_lookup(const struct debug_info *info, const uint64_t *addresses, size_t count,
                  source_visitor *visit, void *context);
