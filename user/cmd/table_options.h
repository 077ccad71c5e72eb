/* The flags that shape the table of `sonde report`. */
#pragma once

#include <argp.h>

#include "export/profile_layout.h"

/* All zeroes is the default of every flag. `layout` is whole once the parser has ended. */
struct table_options {
    struct profile_layout layout;
    bool by_line;           /* each line of a function is to be a function of its own */
    const char *table_flag; /* one that was given and that only a table can honour, or NULL */

    bool without_children;
    bool has_style, has_order, has_threshold, has_limit;
};

/* A child parser whose input is a `struct table_options`; keys from 0x6200 are its own. */
extern const struct argp table_parser;

/* Fails if the profile lacks what a column needs. Logs. */
int table_options_check(const struct table_options *options, const struct profile *profile);
