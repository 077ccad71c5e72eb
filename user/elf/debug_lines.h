/* The code of a source line or of an inlined function. Each call runs one isolated job. */
#pragma once

#include "elf/debug_file.h"

struct debug_place {
    uint64_t address;
    uint32_t line;
    uint32_t frame; /* for struct debug_variable_query */
    /* The binary's text, unescaped and perhaps mangled. Each is empty if it is unknown. */
    char *file;
    char *function;
    char *caller; /* the function that holds the code, if `function` is inlined there */
};

struct debug_places {
    ARRAY(struct debug_place) all;
    bool knows_file;      /* so that if there are no places, it has no code from that line on */
    char *nearest;        /* to a file or a function that is unknown; or empty */
    uint64_t passed_over; /* further stretches of a line's code, as in an unrolled loop */
};

/*
 * All fail with -ENOENT if there is no DWARF, and otherwise with an error for isolate_strerror().
 * Free the places either way.
 *
 * Finds where the line begins, once in each function and inlined copy. `file` is a path or its last
 * components. A line without code stands for the next that has some, and a function's first
 * instruction for the end of its prologue.
 */
int debug_line_places(const struct binary *binary, const struct debug_search *search,
                      const char *file, uint32_t line, struct debug_places *places);
/* Finds each inlined copy of a function, with the line that defines it. */
int debug_inlined_places(const struct binary *binary, const struct debug_search *search,
                         const char *function, struct debug_places *places);
/* Gives one place for each address, with the file and line that define the function around it. */
int debug_function_places(const struct binary *binary, const struct debug_search *search,
                          const uint64_t *addresses, size_t count, struct debug_places *places);

bool debug_place_is_in_file(const struct debug_place *place, const char *file);
void debug_places_free(struct debug_places *places);
