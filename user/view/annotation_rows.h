/* The half of view/annotation.h that lays costs out as rows. */
#pragma once

#include "elf/listing.h"
#include "view/annotation.h"

/* An address of a function that is in some stack. */
struct annotated_site {
    uint64_t address;
    uint64_t symbol_start; /* or 0 */
    const char *file;
    uint32_t line;
    struct annotation_costs costs; /* either own or of callees: an address can be two sites */
    bool is_own;
    bool is_of_other_build; /* than its function's, at the same path; these sort last */
};

struct annotation_draft {
    struct annotation *annotation;
    const struct profile_function *function;
    const struct annotation_options *options; /* its `sources` is set */
    ARRAY(struct annotated_site) sites;
    uint64_t built_ns; /* when the binary last changed, or 0 */
};

/* These need the sites sorted by address. */
void annotation_add_instructions(struct annotation_draft *draft, const struct listing *listing);
/* What the recording alone can say. It needs the annotation's `lines`. */
void annotation_add_recorded(struct annotation_draft *draft);

/* Fills in the text of the annotation's `lines`, and notes what is amiss with their files. */
void annotation_finish_sources(struct annotation_draft *draft);

/* The line to show for an instruction, or NULL. */
const struct source_line *annotation_line_at(const struct annotation_draft *draft,
                                             const struct listing *listing, uint64_t address);

void annotation_add_note(struct annotation *annotation, const char *format, ...) PRINTF_LIKE(2);
