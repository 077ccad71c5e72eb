#include "base/idmap.h"

#include "base/alloc.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#define uthash_fatal(message) alloc_failed()
#include <uthash.h>

struct idmap_entry {
    uint64_t id;
    void *value;
    UT_hash_handle hh;
};

static struct idmap_entry *find(const struct idmap *map, uint64_t id)
{
    struct idmap_entry *entry;

    HASH_FIND(hh, map->entries, &id, sizeof(id), entry);
    return entry;
}

void *idmap_get(const struct idmap *map, uint64_t id)
{
    struct idmap_entry *entry = find(map, id);

    return entry ? entry->value : NULL;
}

void *idmap_put(struct idmap *map, uint64_t id, void *value)
{
    struct idmap_entry *entry = find(map, id);

    if (!entry) {
        entry = NEW(struct idmap_entry);
        entry->id = id;
        HASH_ADD(hh, map->entries, id, sizeof(id), entry);
    }

    void *previous = entry->value;
    entry->value = value;
    return previous;
}

void *idmap_remove(struct idmap *map, uint64_t id)
{
    struct idmap_entry *entry = find(map, id);

    if (!entry)
        return NULL;

    void *value = entry->value;
    HASH_DEL(map->entries, entry);
    free(entry);
    return value;
}

size_t idmap_count(const struct idmap *map)
{
    return HASH_COUNT(map->entries);
}

void idmap_visit(const struct idmap *map, void (*visit)(void *value, void *context), void *context)
{
    for (struct idmap_entry *entry = map->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        visit(entry->value, context);
    }
}

void idmap_clear(struct idmap *map, void (*destroy)(void *value))
{
    struct idmap_entry *entry = map->entries;

    HASH_CLEAR(hh, map->entries);
    for (struct idmap_entry *next; entry; entry = next) {
        next = entry->hh.next;
        if (destroy)
            destroy(entry->value);
        free(entry);
    }
}
