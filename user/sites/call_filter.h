/* What ltrace's -e, -x, -l and -L choose in each binary. */
#pragma once

#include "sites/filter_rules.h"
#include "sites/function_list.h"

enum filter_kind {
    FILTER_CALLS,   /* -e: calls into libraries, by the binary that makes them */
    FILTER_ENTRIES, /* -x: functions, by the binary that holds them */
    FILTER_EXPORTS, /* -l: the entries of the functions that a library exports */
    FILTER_KINDS,
};

/* All zeroes is ltrace's default, `-e @MAIN`, which -e and -l replace and -x adds to. */
struct call_filters {
    bool no_default;      /* -L */
    bool wants_arguments; /* and results: probes go only where the registers hold them */

    struct filter_rules rules[FILTER_KINDS];
    const char *only_text[FILTER_KINDS]; /* of a flag that was given once; it must last */
    ARRAY(struct filtered_binary *) binaries;
};

/* Returns NULL, or what is wrong with the text. */
const char *call_filters_add(struct call_filters *filters, enum filter_kind kind, const char *text);
/* After the requests and their plans are done with. */
void call_filters_free(struct call_filters *filters);

/* Whether anything could be chosen outside the program's own file. */
bool call_filters_need_libraries(const struct call_filters *filters);

/* Adds to a request whose `is_program` is set. Every place wants its return. */
void call_filters_choose(struct call_filters *filters, const struct binary *binary,
                         const char *path, struct site_request *request);

/* What filters and labels call a binary: its soname, or the last part of its path. */
const char *soname_of(const struct binary *binary, const char *path);
