/* One function's samples beside its source lines and instructions. */
#pragma once

#include "elf/debug_file.h"
#include "os/source_file.h"
#include "profile/profile.h"

/* All zeroes gives AT&T syntax with source, from the system's debug files. */
struct annotation_options {
    struct debug_search search;
    struct source_files *sources; /* or NULL, to read them afresh from their recorded paths */
    bool is_intel;
    bool without_source;
    bool without_inlined; /* as the profile was finished: inlined code gets the line of its call */
};

enum annotation_row_kind {
    ANNOTATION_HEADING, /* a symbol begins, or the lines that follow are of another file */
    ANNOTATION_SOURCE,
    ANNOTATION_INSTRUCTION, /* without the binary, only a sampled address */
};

/* `value` is in the profile's unit. */
struct annotation_cost {
    uint64_t value, samples;
};

struct annotation_costs {
    struct annotation_cost own;     /* sampled here, which includes code inlined here */
    struct annotation_cost callees; /* sampled in what was called from here, once for each stack */
};

struct annotation_row {
    enum annotation_row_kind kind;
    /* Instructions have costs, and source lines have them only where instructions are missing. */
    bool has_costs;
    bool is_stand_in; /* its source or instruction is missing, so `text` only says where it is */
    struct annotation_costs costs;
    uint64_t address;
    uint64_t target;  /* of a direct call or jump, or 0 */
    const char *file; /* or NULL; not yet escaped */
    uint32_t line;    /* or 0 */
    const char *text; /* printable UTF-8, without the address or the line's number */
};

/* Strings last as long as both the annotation and the profile. All zeroes is an empty one. */
struct annotation {
    uint32_t function;
    struct annotation_costs costs;
    uint64_t total; /* the value of the stacks that hold the function */
    /* Own costs alone would say little: the profile is of waits or bytes, or there are none. */
    bool needs_callees;
    bool has_instructions;
    ARRAY(const char *) notes; /* printable lines on what is missing or doubtful, to show first */
    ARRAY(struct annotation_row) rows;
    ARRAY(struct annotation_row) lines; /* the source lines that have costs, the heaviest first */
    struct interner strings;
};

/*
 * Fills empty annotations, one for each of the distinct functions. Each binary is read once, in a
 * job. What cannot be had becomes a note, so this cannot fail.
 */
void annotations_make(struct annotation *annotations, const struct profile *profile,
                      const uint32_t *functions, size_t count,
                      const struct annotation_options *options);
void annotation_free(struct annotation *annotation);

/* What a row's share is a share of. */
static inline uint64_t annotation_whole(const struct annotation *annotation, bool with_callees)
{
    return with_callees ? annotation->total : annotation->costs.own.value;
}

/* Appends the row without its costs, as in "   1160:   sar    %rdx" or "6      t += i;". */
void annotation_row_describe(const struct annotation_row *row, struct strbuf *out);
