/* What makes two frames the same function. */
#pragma once

#include "profile/profile.h"

/* Static functions of one module may share a name, and a module may be defined more than once. */
struct function_key {
    const char *path;
    const char *name;
    uint64_t address;
    uint64_t is_inlined;
};

static inline uint32_t place_inlined_count(const struct profile_place *place)
{
    return place->level_count ? place->level_count - 1 : 0;
}

struct function_key function_key_of_place(struct profile *profile,
                                          const struct profile_place *place);
/* Levels count from the innermost. */
struct function_key function_key_of_inlined(struct profile *profile,
                                            const struct profile_place *place, uint32_t level);
