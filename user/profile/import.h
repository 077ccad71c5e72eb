/* Reads the profiles of other tools. */
#pragma once

#include <stdio.h>

#include "profile/load.h"

#define IMPORT_UNKNOWN_MODULE "[unknown]"
#define IMPORT_NO_STACK "[no stack]"
/* The file gives no reason. */
#define IMPORT_INCOMPLETE STACK_END_COUNT

struct import_source {
    const char *name;
    FILE *file;
    struct strbuf bytes; /* read, and not yet used */
};

/* Appends up to `size` bytes to `source->bytes`. Returns how many, with 0 at the end. Logs. */
ssize_t import_read(struct import_source *source, size_t size);

struct import_unit {
    enum value_unit unit;
    uint64_t scale;
};

/* Knows the names of times and sizes. Anything else is a number of events. */
struct import_unit import_unit_named(const char *name);

/* Marks all that a file might not say as unknown. */
void import_begin(struct profile *profile, const char *format);

/* Both log. */
int import_folded(struct profile *profile, struct import_source *source,
                  const struct import_options *options);
int import_pprof(struct profile *profile, struct import_source *source,
                 const struct import_options *options);

/* Whether the first bytes of a file are those of a pprof message and not of text. */
bool import_starts_pprof(const struct strbuf *head);
