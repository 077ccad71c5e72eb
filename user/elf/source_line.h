#pragma once

#include <stdint.h>

/* A place in the source of one function. What is not known is NULL or 0. */
struct source_line {
    const char *function; /* not demangled */
    const char *file;
    uint32_t line;
};
