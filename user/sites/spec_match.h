/* Finds the places that a SPEC names in one binary. */
#pragma once

#include "sites/function_list.h"
#include "sites/spec.h"

/* What is read of it is kept for the next SPEC. */
struct searched_file {
    const struct binary *binary;
    const char *path;
    struct debug_search search;
    bool is_program;
    bool has_functions;
    struct function_list functions;
};

struct spec_match {
    char *name;     /* for people */
    char *symbol;   /* at a function's entry, its raw name, which may be empty; otherwise NULL */
    char *function; /* around a line, or NULL */
    char *operands; /* of a USDT probe, or NULL */
    uint64_t address;
    uint32_t frame; /* as in struct debug_place */
    uint32_t semaphore;
    bool is_ifunc;
};

typedef ARRAY(struct spec_match) spec_matches;

/* Appends what it finds. Fails only for an address that must not be probed. Logs. */
int spec_match(const struct spec *spec, struct searched_file *file, spec_matches *matches);

/* Logs why none of the files has a match. It looks closest at the first. */
int spec_explain_miss(const struct spec *spec, struct searched_file *const *files, size_t count);

/* Says so if the function that the SPEC names is also inlined, where its calls are not seen. */
void spec_warn_if_inlined(const struct spec *spec, const struct searched_file *file);

void spec_match_free(struct spec_match *match);
