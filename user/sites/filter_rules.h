/* The syntax of ltrace's filters: {[+-][SYMBOL][@LIBRARY]}, each a glob or a /regex/. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/array.h"

#define FILTER_TEXT_MAX 65536

struct name_pattern {
    char *glob; /* with neither, it matches every name */
    regex_t *regex;
};

enum library_match {
    LIBRARY_BY_SONAME,
    LIBRARY_BY_PATH,
    LIBRARY_IS_PROGRAM,
};

struct filter_rule {
    bool adds;
    bool begins_chain; /* what an earlier chain chose, this one cannot take back */
    enum library_match library_match;
    struct name_pattern symbol, library;
};

struct filter_rules {
    ARRAY(struct filter_rule) list;
};

/* These append one chain. They return NULL, or what is wrong with the text. */
const char *filter_rules_parse(struct filter_rules *rules, const char *text);
const char *filter_rules_parse_library(struct filter_rules *rules, const char *text);
void filter_rules_free(struct filter_rules *rules);

/* The whole name must match. NULL matches nothing. */
bool name_pattern_matches(const struct name_pattern *pattern, const char *name);
