/* The entries of one binary's symbol file, which only ever grows. */
#pragma once

#include "agent/store_folder.h"
#include "base/cursor.h"

struct store_entry_place {
    uint32_t offset, size;
};

/* All zeroes is one of which nothing has been read. */
struct store_symbol_file {
    struct strbuf bytes; /* its sound part */
    ARRAY(struct store_entry_place) entries[STORE_ENTRY_TYPES];
};

/*
 * Reads what the file has gained. Fails with -EBADMSG at a chunk that is damaged or not yet whole,
 * and keeps the entries before it.
 */
int store_symbol_file_read(struct store_symbol_file *file, const struct store_folder *folder,
                           struct store_symbols_name name);
void store_symbol_file_free(struct store_symbol_file *file);

/* The cursor has failed if there is no such entry. */
static inline struct cursor store_symbol_file_entry(const struct store_symbol_file *file,
                                                    enum store_entry type, uint64_t number)
{
    if (number >= file->entries[type].count)
        return (struct cursor){.failed = true};

    struct store_entry_place place = file->entries[type].items[number];
    return cursor_over(file->bytes.data + place.offset, place.size);
}
