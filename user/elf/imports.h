/* What a binary takes from libraries. Read as the loader reads it, so no section is needed. */
#pragma once

#include "elf/binary.h"

#define IMPORTS_MAX 1000000
#define IMPORT_NAME_MAX 65536

/* A word of the binary that the loader fills with the address of a function. */
struct import {
    uint64_t slot;
    const char *name;    /* valid as long as the binary */
    uint32_t symbol;     /* a function can have several slots */
    uint32_t relocation; /* its type, which goes with the architecture */
    /* If not 0, the PLT stub that stands for the function wherever its address is taken. */
    uint64_t canonical_stub;
};

struct imports {
    ARRAY(struct import) by_slot;
    const char *soname; /* the binary's own, or NULL; valid as long as the binary */
    bool needs_libraries;
    bool relocates_code; /* the loader changes instructions, so the file does not show what runs */
};

/* For a 64-bit little-endian binary. Fails with -ENOEXEC if damaged, or -E2BIG past a limit. */
int imports_read(const struct binary *binary, struct imports *imports);
void imports_free(struct imports *imports);

const struct import *imports_at(const struct imports *imports, uint64_t slot);
