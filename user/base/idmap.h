/* A hash table from 64-bit ids to pointers, in order of insertion. All zeroes is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct idmap {
    struct idmap_entry *entries;
};

void *idmap_get(const struct idmap *map, uint64_t id);
/* Returns the value that this one replaces, or NULL. */
void *idmap_put(struct idmap *map, uint64_t id, void *value);
/* Returns the value removed, or NULL. */
void *idmap_remove(struct idmap *map, uint64_t id);
size_t idmap_count(const struct idmap *map);
/* The visitor may remove the entry that it is given. */
void idmap_visit(const struct idmap *map, void (*visit)(void *value, void *context), void *context);
/* Empties the map, passing each value to `destroy` unless that is NULL. */
void idmap_clear(struct idmap *map, void (*destroy)(void *value));
