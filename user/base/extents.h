/* Hands out runs of a fixed range of numbers, the lowest that fits first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct extent {
    uint32_t start, count;
};

/* All zeroes has nothing to give, until it is given its range. */
struct extents {
    ARRAY(struct extent) free; /* sorted, and none touches another */
};

bool extents_take(struct extents *extents, uint32_t count, struct extent *taken);
void extents_give(struct extents *extents, struct extent extent);
void extents_free(struct extents *extents);
