/* The parts of a prototype. As in ltrace.conf, a lens is a C type and a way to show it. */
#pragma once

#include "base/intern.h"
#include "decode/library/prototype.h"
#include "sonde/value_location.h"

#define MAX_PARAMETERS 32
#define MAX_LENS_DEPTH 16
#define MAX_LENS_BYTES (1 << 24)

enum lens_kind {
    LENS_VOID,
    LENS_INTEGER,
    LENS_FLOAT,
    LENS_POINTER,
    LENS_ARRAY,
    LENS_STRUCT,
    LENS_OPAQUE, /* known only by its size, and how it is passed */
};

enum lens_style {
    SHOWN_PLAINLY,
    SHOWN_GUESSED, /* decimal if it is small */
    SHOWN_HEX,
    SHOWN_OCTAL,
    SHOWN_ADDRESS,
    SHOWN_CHARACTER,
    SHOWN_BOOLEAN,
    SHOWN_BITS,
    SHOWN_ENUM,
    SHOWN_STRING, /* of an array */
};

enum length_source {
    LENGTH_NONE,
    LENGTH_FIXED,
    LENGTH_ARGUMENT,
    LENGTH_RESULT,
    LENGTH_MEMBER,
};

struct length {
    enum length_source source;
    uint32_t number; /* the length, or an index from 0 */
    bool ends_at_zero;
    bool times_next; /* of an argument: the next one multiplies it, as in fwrite() */
};

struct member {
    const struct lens *lens;
    uint32_t offset;
};

/* How each eight bytes of a value travel. */
enum passing {
    PASSED_NOWHERE,
    PASSED_AS_FLOAT,
    PASSED_AS_INTEGER,
    PASSED_IN_MEMORY,
};

struct lens {
    enum lens_kind kind;
    enum lens_style style;
    uint32_t size, alignment;
    uint32_t depth; /* of what it holds by value */
    bool is_signed, is_hidden;
    bool is_incomplete; /* a structure that is only declared, or of a size that varies */
    const struct lens *element;
    struct length length;
    const struct member *members;
    size_t member_count;
    const struct constants *constants;
    const struct type *type; /* if set, the syscall table's decoder shows it */
    enum passing passing[2]; /* of an opaque one */
};

struct parameter {
    const struct lens *lens;
    bool is_output, is_format;
    uint8_t words[2]; /* its first two, or NO_WORD. On the stack, the rest follow the first. */
};

enum failure {
    FAILURE_UNKNOWN,
    FAILS_NEGATIVE,
    FAILS_MINUS_ONE,
    FAILS_NULL,
    FAILS_NONZERO,
};

struct prototype {
    const struct lens *result;
    enum failure failure;
    bool may_only_end;    /* that result may also mean the end of the input */
    bool is_result_known; /* it is all in the register that is captured */
    bool has_more;        /* arguments follow that are not shown */
    struct format_scan variadic;
    size_t count;
    struct parameter parameters[];
};

struct prototype_name {
    const struct prototype *prototype;
    const struct lens *alias;
    const char *builtin;             /* its line, which is parsed when it is first needed */
    struct described_binary *binary; /* if the name is a path */
};

struct prototypes {
    struct interner names;
    ARRAY(struct prototype_name) by_name;
    ARRAY(void *) allocations;
    const struct prototype *unknown;
    bool ignores_aliases; /* while a built-in line is parsed, which no typedef may change */
};

/* A copy that lasts as long as the set. */
void *prototypes_keep(struct prototypes *set, const void *bytes, size_t size);
#define KEEP_LENS(set, ...) ((struct lens *)prototypes_keep(set, __VA_ARGS__, sizeof(struct lens)))
/* Adds the name if it is new. The entry holds until the next call. */
struct prototype_name *prototypes_entry(struct prototypes *set, const char *name, size_t length);
/* Places the parameters too. */
struct prototype *prototypes_make(struct prototypes *set, const struct lens *result,
                                  const struct parameter *parameters, size_t count);

/* Adds what one line declares. Returns NULL, or what is wrong with it. */
const char *prototypes_parse_line(struct prototypes *set, const char *line, size_t length);

/* NULL if no type has that name without a typedef. */
const struct lens *lens_named(const char *name, size_t length);
/* Lines in the syntax of a file, up to a NULL. */
extern const char *const libc_prototypes[];

/* Sets where each parameter is, by the architecture's calling convention. */
void arch_place_parameters(struct prototype *prototype);
/* The word of a call that is at this location at the function's entry, or NO_WORD. */
unsigned arch_word_at(const struct value_location *location);

/* NULL if the binary's debug information does not describe one function of that name. Logs. */
const struct prototype *prototypes_from_dwarf(struct prototypes *set, const char *name,
                                              const char *path);
void described_binary_free(struct described_binary *described);

/* Whether what it points to means something only once the call has returned. */
static inline bool parameter_is_output(const struct parameter *parameter)
{
    const struct lens *lens = parameter->lens;

    return lens->kind == LENS_POINTER &&
           (parameter->is_output || lens->element->length.source == LENGTH_RESULT);
}

/* How many elements of an array are copied and shown. */
uint32_t lens_limit(const struct lens *array, const struct decode_style *style);
