/* Finds the very binary that a recording names. It can block, so use it in an isolated job. */
#pragma once

#include <errno.h>

#include "elf/debug_file.h"

/* What recorded_binary_open() fails with, negated, if the path holds a binary that will not do. */
#define BINARY_REPLACED ESTALE
#define BINARY_UNVERIFIABLE ENOKEY /* neither a build id nor a size was recorded */

struct recorded_binary {
    const char *path;
    const char *build_id;       /* in hexadecimal; empty if it has none */
    uint64_t size, modified_ns; /* these stand in for a build id; 0 if they are not known */
};

/* Tries the path and then the search's directories. Any error is that of the path. */
int recorded_binary_open(const struct recorded_binary *recorded, const struct debug_search *search,
                         struct binary **binary);

/* 0 if it is not known. */
uint64_t binary_modified_ns(const struct binary *binary);
