/* What one pid had mapped, and when. All zeroes is an empty one. */
#pragma once

#include "procs/mapped_file.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* into the file, at `start` */
    uint64_t from, until;
    struct mapped_file *file;
};

struct address_space {
    ARRAY(struct mapping) live; /* sorted, and none overlaps another */
    ARRAY(struct mapping) retired;
};

/* From `mapping.from` on, it replaces whatever it overlaps. Times must not go backwards. */
void address_space_map(struct address_space *space, struct mapping mapping);
void address_space_clear(struct address_space *space, uint64_t time);

/* What held the address at that time, with its file settled, or NULL. Valid until a change. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time);

/* Drops the mappings that were replaced before `time`. */
void address_space_forget(struct address_space *space, uint64_t time);
void address_space_free(struct address_space *space);
