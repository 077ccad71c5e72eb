#include "base/intern.h"

#include "base/alloc.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define uthash_fatal(message) alloc_failed()
#include <uthash.h>

struct intern_entry {
    UT_hash_handle hh;
    uint32_t id;
    _Alignas(uint64_t) char bytes[];
};

uint32_t intern(struct interner *interner, const void *bytes, size_t size)
{
    unsigned hash = XXH3_64bits(bytes, size);
    struct intern_entry *entry;

    HASH_FIND_BYHASHVALUE(hh, interner->entries, bytes, size, hash, entry);
    if (entry)
        return entry->id;

    entry = alloc_zeroed(1, sizeof(*entry) + size + 1);
    entry->id = interner->by_id.count;
    memcpy(entry->bytes, bytes, size);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, interner->entries, entry->bytes, size, hash, entry);
    ARRAY_PUSH(&interner->by_id, entry);
    return entry->id;
}

const char *intern_string(struct interner *interner, const char *text)
{
    return intern_bytes(interner, intern(interner, text, strlen(text)));
}

const void *intern_bytes(const struct interner *interner, uint32_t id)
{
    return interner->by_id.items[id]->bytes;
}

size_t intern_size(const struct interner *interner, uint32_t id)
{
    return interner->by_id.items[id]->hh.keylen;
}

void intern_free(struct interner *interner)
{
    HASH_CLEAR(hh, interner->entries);
    ARRAY_FOREACH (entry, &interner->by_id)
        free(*entry);
    ARRAY_FREE(&interner->by_id);
}
