/* What a store holds on disk. Released stores must keep opening: see docs/store-format.md. */
#pragma once

#include <stdint.h>

#include "base/strbuf.h"

#define STORE_VERSION 1
#define STORE_MARKER "sonde-store"
#define STORE_MARKER_TEXT "sonde store, version "
#define STORE_LOCK "lock"
#define STORE_NEW_WINDOW "window.new"
#define STORE_NEW_MERGE "merge.new"
#define STORE_WINDOW_MAGIC "SONDEWIN"
#define STORE_SYMBOLS_MAGIC "SONDESYM"
#define STORE_MAGIC_SIZE 8

#define STORE_SECTIONS 8 /* one for each track, present or to come */
#define STORE_MAX_SECTION_SIZE (64U << 20)
#define STORE_MAX_SYMBOLS_SIZE (256U << 20)
#define STORE_MAX_DEPTH 2048

/* In memory, a frame is the index of a reference above a frame's number in that symbol file. */
#define STORE_FRAME_BITS 18
#define STORE_MAX_FRAMES (1U << STORE_FRAME_BITS)
#define STORE_MAX_REFERENCES (1U << (32 - STORE_FRAME_BITS))

struct store_section {
    uint32_t packed_size, plain_size;
    uint32_t load; /* what its records take when they are written out, at most */
    uint32_t checksum;
};

struct store_window_header {
    char magic[STORE_MAGIC_SIZE];
    uint32_t checksum; /* of the rest of this and the references */
    uint32_t reference_count;
    uint64_t first, last; /* sequence numbers */
    uint64_t start, end;  /* on the wall clock */
    uint64_t run;         /* the first sequence number of the agent that wrote it */
    uint64_t store_time;  /* of its last append, on a clock that only counts time that has passed */
    uint64_t boot, uptime; /* of the same, so that the next agent can carry that clock on */
    struct store_section sections[STORE_SECTIONS];
};

struct store_symbols_name {
    uint64_t binary, generation;
};

struct store_reference {
    struct store_symbols_name name;
    uint64_t frame_count; /* the least that the file must hold */
};

struct store_chunk_header {
    uint32_t size, checksum;
};

enum store_entry {
    STORE_ENTRY_MODULE = 0,
    STORE_ENTRY_STRING = 1,
    STORE_ENTRY_SYMBOL = 2,
    STORE_ENTRY_FRAME = 3,
    STORE_ENTRY_TYPES,
};

static inline void store_add_number(struct strbuf *out, uint64_t value)
{
    char *at = strbuf_reserve(out, 10);

    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    strbuf_commit(out, at + 1);
}
