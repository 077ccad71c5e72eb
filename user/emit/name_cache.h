/* A program uses few combinations of flags, so the text of each is built once and then copied. */
#pragma once

#include "emit/constants.h"

/* Emits one value, whose text depends only on these arguments and the emitter's constant style. */
typedef void value_namer(struct emitter *emitter, const struct constants *constants,
                         uint64_t value);

/* Emits what the namer would. The entries and their names must be static. For one thread only. */
void emit_cached(struct emitter *emitter, const struct constants *constants, uint64_t value,
                 value_namer *namer);
