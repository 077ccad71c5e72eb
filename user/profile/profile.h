/* Interned stacks with their values, in slices of time: what every view and export reads. */
#pragma once

#include "base/intern.h"
#include "profile/totals.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_JIT,
};

/* Strings are the profile's own, so equal ones are equal pointers. They are not yet escaped. */
struct profile_module {
    const char *path;
    const char *name; /* the path's last part */
    enum frame_kind kind;
};

/* An address outside every symbol is a function of its own, named by module and address. */
struct profile_function {
    const char *name;
    struct profile_module module;
};

struct profile_frame {
    uint64_t address;
    uint32_t function;
};

struct profile_stack {
    const uint32_t *frames; /* leaf first */
    size_t depth;           /* at least 1 */
};

struct profile_sample {
    uint64_t count;
    uint64_t weight;
    const char *comm;
    uint32_t stack;
    uint32_t slice; /* one past the last, if the recording was cut before its slice ended */
    uint32_t pid, tid, cpu;
    enum stack_end end;
};

struct profile_slice {
    uint64_t start, end;
};

/* All zeroes is an empty one. */
struct profile {
    struct profile_totals totals;
    bool is_partial; /* its recording was cut or damaged */
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_sample) samples;
    ARRAY(struct profile_slice) slices;

    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_symbol) symbols;
    struct interner strings, function_keys, stacks;
};

/* Takes any record. Fails with -EBADMSG for one that refers to something not yet defined. Logs. */
int profile_add(struct profile *profile, const struct record_header *record);
void profile_free(struct profile *profile);

static inline struct profile_stack profile_stack(const struct profile *profile, uint32_t stack)
{
    return (struct profile_stack){intern_bytes(&profile->stacks, stack),
                                  intern_size(&profile->stacks, stack) / sizeof(uint32_t)};
}

static inline uint32_t profile_function_at(const struct profile *profile,
                                           struct profile_stack stack, size_t index)
{
    return profile->frames.items[stack.frames[index]].function;
}
