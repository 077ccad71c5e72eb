/* What the files that decode a library call share. */
#pragma once

#include "decode/library/lens.h"

struct showing {
    const struct library_call *seen;
    struct call call;
    struct syscall_record record; /* only for call_load() */
    enum capture_source source;
    unsigned depth;
    unsigned values_left; /* bounds the work for types that hold themselves many times */
};

/* A value of no more than 8 bytes that is neither a pointer nor an aggregate. */
void show_scalar(struct showing *showing, const struct lens *lens, uint64_t bits);
void show_bits(struct emitter *emitter, const unsigned char *bytes, size_t size);
/* An address that is not followed. */
void show_pointer(struct emitter *emitter, uint64_t address);
/* For a value that was not captured. */
void show_unknown(struct emitter *emitter);

int64_t lens_number(const struct lens *lens, uint64_t bits);
