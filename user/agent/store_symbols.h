/* The writer's side of the symbol files: what each already holds, and who still needs it. */
#pragma once

#include "agent/store_folder.h"
#include "base/idmap.h"

/* One symbol file. */
struct store_binary {
    struct store_symbols_name name;
    uint64_t holders;       /* windows that refer to it, and the append that is under way */
    uint64_t needed_frames; /* the most that any of them has asked for */
    uint64_t size;
    struct timespec modified; /* when we last read or wrote it */
    bool is_closed;           /* full or damaged, so nothing is added to it */
    bool is_in_use;           /* by the append that is under way */
    uint32_t use;             /* then, its place in `in_use` */

    /* The hashes of its entries. They are read from the file when needed. */
    struct store_slot *slots;
    size_t slot_count, entry_count;
    uint32_t counts[STORE_ENTRY_TYPES];
    struct strbuf unwritten;
};

struct store_symbols {
    const struct store_folder *folder;
    uint64_t full_size; /* past which a binary gets a new file */
    struct idmap by_name, newest_by_binary;
    ARRAY(struct store_binary *) in_use, indexed; /* the latter with the least recent first */
    uint64_t last_generation;
    uint64_t bytes, damaged;
};

/* Finds or notes a file that a window refers to or a listing showed, and adds a holder. */
struct store_binary *store_symbols_hold(struct store_symbols *symbols,
                                        struct store_reference reference);
/* Removes the file with its last holder. */
void store_symbols_release(struct store_symbols *symbols, struct store_binary *binary);

/* The file to which this module entry's frames go, until store_symbols_end_use(). */
struct store_binary *store_symbols_use(struct store_symbols *symbols, const struct strbuf *module);
/* Returns the entry's number, and adds it if it is new. */
uint32_t store_binary_number(struct store_binary *binary, enum store_entry type, const void *bytes,
                             size_t size);
uint64_t store_symbols_unwritten(const struct store_symbols *symbols);
/* Writes what was added. After a failure the files are sound, and it may be tried again. */
int store_symbols_write(struct store_symbols *symbols);
/* Forgets whatever is still unwritten. */
void store_symbols_end_use(struct store_symbols *symbols);

/* Frees memory, and removes nothing. */
void store_symbols_free(struct store_symbols *symbols);
