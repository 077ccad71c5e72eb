/* What the numbers of functions in a trace of calls stand for. */
#pragma once

#include "base/array.h"
#include "decode/library/prototype.h"

struct traced_function {
    char *name;
    char *binary; /* that holds the function, or if it is not `is_entry`, that calls it */
    bool is_entry;
    bool never_returns;
    const struct prototype *prototype;
    struct strbuf label; /* f, binary->f or f@binary, safe to print */
};

struct traced_functions {
    struct prototypes *prototypes;
    struct decode_style style;
    bool demangles;
    bool names_callers;
    ARRAY(struct traced_function *) list;
};

struct function_origin {
    const char *path; /* of the binary that defines the function, or NULL */
    const char *soname;
    bool is_program;
};

/* Gives `number` its meaning. The names are copied. */
struct traced_function *traced_functions_add(struct traced_functions *functions, uint32_t number,
                                             const char *symbol, bool is_entry,
                                             const struct function_origin *origin);
void traced_functions_free(struct traced_functions *functions);

/* NULL for a number that has no meaning. */
static inline const struct traced_function *
traced_functions_find(const struct traced_functions *functions, uint32_t number)
{
    return number < functions->list.count ? functions->list.items[number] : NULL;
}
