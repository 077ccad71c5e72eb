/* Names for numbers, as data. */
#pragma once

#include <stdint.h>

#include "emit/emitter.h"

struct constant {
    uint64_t value;
    const char *name;
    uint64_t mask; /* among flags, the bits of a field that must equal `value`; else 0 */
};

struct constants {
    const char *unknown; /* the comment on a value that has no name, such as "O_???"; or NULL */
    const struct constant *entries;
};

/* An entry for a macro. An int such as -1 stands for its 32 bits, as a register would hold it. */
#define SYM(macro)                                                                                 \
    {                                                                                              \
        SYM_VALUE(macro), #macro                                                                   \
    }
#define SYM_IN(mask, macro)                                                                        \
    {                                                                                              \
        SYM_VALUE(macro), #macro, SYM_VALUE(mask)                                                  \
    }
#define SYM_VALUE(macro) (sizeof(macro) <= 4 ? (uint32_t)(macro) : (uint64_t)(macro))

/* Flags are printed in the order of their entries, and each bit goes to the first that takes it. */
#define CONSTANTS(unknown, ...)                                                                    \
    {                                                                                              \
        unknown, (const struct constant[])                                                         \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
            }                                                                                      \
        }                                                                                          \
    }

/* NULL if the value has none. */
const char *constant_name(const struct constants *constants, uint64_t value);

/* Ignores case, and takes "_" for "-". NULL if there is none. */
const struct constant *constant_named(const struct constants *constants, const char *name);

void emit_enum(struct emitter *emitter, const struct constants *constants, uint64_t value);
/* For values that read better in decimal; `value` is sign-extended. */
void emit_decimal_enum(struct emitter *emitter, const struct constants *constants, int64_t value);
void emit_flags(struct emitter *emitter, const struct constants *constants, uint64_t value);
/* One name that is known to fit. */
void emit_constant(struct emitter *emitter, const char *name, uint64_t value,
                   enum number_base base);

/* Between emit_open_names() and emit_close_names(): adds the flags' names, and returns the rest. */
uint64_t emit_flag_names(struct emitter *emitter, const struct constants *constants,
                         uint64_t value);
