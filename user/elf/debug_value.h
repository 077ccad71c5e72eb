/* What DWARF says of a variable, a parameter or a result, as plain data. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "base/strbuf.h"
#include "sonde/value_location.h"

enum debug_kind {
    DEBUG_UNKNOWN,
    DEBUG_VOID,
    DEBUG_INTEGER,
    DEBUG_BOOL,
    DEBUG_CHAR,
    DEBUG_ENUM,
    DEBUG_FLOAT,
    DEBUG_POINTER,
    DEBUG_STRING,     /* a pointer to char */
    DEBUG_CHAR_ARRAY, /* its location yields its address */
    DEBUG_AGGREGATE,  /* a struct, union, class, array or complex number */
    DEBUG_KIND_COUNT,
};

struct debug_enumerator {
    char *name;
    int64_t value;
};

struct debug_type {
    enum debug_kind kind;
    uint32_t size;
    bool is_signed;
    bool is_const_string; /* so that a function does not fill it in */
    ARRAY(struct debug_enumerator) enumerators;
};

/* Why a value has no location. */
enum debug_absence {
    DEBUG_PRESENT,
    DEBUG_NO_SUCH_NAME,
    DEBUG_NO_SUCH_MEMBER,
    DEBUG_BAD_EXPRESSION,
    DEBUG_OPTIMIZED_OUT,
    DEBUG_NOT_YET_SET,
    DEBUG_IN_FLOAT_REGISTER,
    DEBUG_THREAD_LOCAL,
    DEBUG_NOT_SCALAR,
    DEBUG_TOO_COMPLEX,
    DEBUG_AMBIGUOUS,
    DEBUG_ABSENCE_COUNT,
};

struct debug_value {
    char *name;    /* the binary's text, unescaped; empty if it has none */
    char *nearest; /* to a name or a member that does not exist; or empty */
    struct debug_type type;
    enum debug_absence absence;
    struct value_location location; /* VALUE_NOWHERE if it is absent */
};

/* Completes "NAME ...", as in "is optimized out here". */
const char *debug_absence_text(enum debug_absence absence);

void debug_value_free(struct debug_value *value);

/* These carry one out of an isolated job. What is not sound fails the cursor. */
void debug_value_put(struct strbuf *reply, const struct debug_value *value);
void debug_value_take(struct cursor *reply, struct debug_value *value);
