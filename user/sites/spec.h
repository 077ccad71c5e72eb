/* What users of `sonde probe` type: a place in a program, and a condition on a value there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sonde/breakpoint.h"

#define SPEC_TEXT_MAX 4096

enum spec_kind {
    SPEC_FUNCTION, /* [FILE:]NAME */
    SPEC_LINE,     /* FILE:LINE */
    SPEC_ADDRESS,  /* *ADDRESS */
    SPEC_USDT,     /* usdt:[PROVIDER:]NAME */
    SPEC_WATCH,    /* watch:NAME */
};

/* The strings other than `text` are NULL where they were not given. */
struct spec {
    const char *text;
    enum spec_kind kind;
    const char *name;
    const char *scope;   /* the file, or the provider */
    const char *library; /* a glob */
    uint64_t number;     /* the line, or the address */
    char *storage;
};

/* Returns NULL, or what is wrong and what to give instead. Free the result either way. */
const char *spec_parse(const char *text, struct spec *spec);
void spec_free(struct spec *spec);

/* Whether the SPEC may lie in this file. Without a slash, its glob is for the last component. */
bool spec_allows_file(const struct spec *spec, const char *path);

struct condition {
    char *name;        /* NULL if there is no condition */
    unsigned outcomes; /* those of enum comparison_outcome for which it holds */
    uint64_t constant; /* in two's complement */
    bool is_negative;
};

/* NAME OPERATOR NUMBER. Returns as spec_parse() does. */
const char *condition_parse(const char *text, struct condition *condition);
void condition_free(struct condition *condition);

/* The test for values of this signedness, right also for a constant outside their range. */
struct breakpoint_test condition_test(const struct condition *condition, bool is_signed);

/* N for "argN", counted from 1; otherwise 0. */
unsigned argument_number(const char *name);
