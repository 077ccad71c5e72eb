/* Describes a value that a probe has read through a struct value_location. */
#pragma once

#include "elf/debug_value.h"
#include "emit/emitter.h"

struct variable_reading {
    bool is_read;
    uint64_t word; /* as value_read() left it */
    /* What a string's address led to, less its terminator; NULL if that could not be read. */
    const char *text;
    size_t text_length;
    bool is_cut;
};

/* What was not read is "?". */
void describe_variable(struct emitter *emitter, const struct debug_type *type,
                       const struct variable_reading *reading);
