#include "base/extents.h"

#include <string.h>

static void remove_at(struct extents *extents, size_t at)
{
    struct extent *items = extents->free.items;

    memmove(&items[at], &items[at + 1], (--extents->free.count - at) * sizeof(*items));
}

bool extents_take(struct extents *extents, uint32_t count, struct extent *taken)
{
    ARRAY_FOREACH (run, &extents->free) {
        if (run->count < count)
            continue;
        *taken = (struct extent){run->start, count};
        *run = (struct extent){run->start + count, run->count - count};
        if (!run->count)
            remove_at(extents, run - extents->free.items);
        return true;
    }
    return false;
}

static void join_with_next(struct extents *extents, size_t at)
{
    struct extent *run = &extents->free.items[at];

    if (at + 1 < extents->free.count && run->start + run->count == run[1].start) {
        run->count += run[1].count;
        remove_at(extents, at + 1);
    }
}

void extents_give(struct extents *extents, struct extent extent)
{
    size_t at = extents->free.count;

    if (!extent.count)
        return;
    for (ARRAY_PUSH(&extents->free, {}); at && extents->free.items[at - 1].start > extent.start;
         at--)
        extents->free.items[at] = extents->free.items[at - 1];
    extents->free.items[at] = extent;
    join_with_next(extents, at);
    if (at)
        join_with_next(extents, at - 1);
}

void extents_free(struct extents *extents)
{
    ARRAY_FREE(&extents->free);
}
