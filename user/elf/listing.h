/* The instructions of some functions of a recorded binary, with their source lines. */
#pragma once

#include "base/idmap.h"
#include "base/intern.h"
#include "elf/recorded_binary.h"
#include "elf/source_line.h"
#include "elf/symbol_table.h"

#define LISTING_MAX_FUNCTION_BYTES (4 << 20)
/* What listing_read() fails with, negated, for a binary of another architecture. */
#define LISTING_FOREIGN EPROTONOSUPPORT

struct listing_address {
    uint64_t address;
    bool begins_instruction; /* a caller's address is the last byte of its call instead */
};

struct listing_request {
    struct recorded_binary binary;
    struct debug_search search;
    bool is_intel;
    ARRAY(struct listing_address) addresses;
};

struct listed_instruction {
    uint64_t address, end;
    uint64_t target;  /* of a direct call or jump, or 0 */
    const char *text; /* not yet escaped */
};

/* A symbol's code, or one instruction that lies outside every symbol. */
struct listed_part {
    uint64_t start;
    const char *name; /* demangled, and not yet escaped */
    ARRAY(struct listed_instruction) instructions;
};

/* Inlined functions from the innermost, then the real one. Unlike elsewhere, they are demangled. */
struct listed_place {
    size_t count; /* at least 1 */
    struct source_line lines[];
};

/* All zeroes is an empty one. */
struct listing {
    uint64_t modified_ns; /* the binary's */
    ARRAY(struct listed_part) parts;
    struct symbol_table bounds; /* each rank is the index of a part */
    struct idmap places;        /* by the address of an instruction */
    struct interner strings;
};

/*
 * Lists each function that holds one of the addresses, in an isolated job. Fails as that and
 * recorded_binary_open() do, and with -EBADMSG.
 */
int listing_read(const struct listing_request *request, struct listing *listing);
void listing_free(struct listing *listing);

/* NULL if nothing that was listed holds the address. */
const struct listed_part *listing_part_at(const struct listing *listing, uint64_t address);
