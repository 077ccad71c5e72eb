/* A growing array of any type. All zeroes is an empty one. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Appends an element and yields its address, which holds until the next push. */
#define ARRAY_PUSH(array, ...)                                                                     \
    ({                                                                                             \
        __typeof__(array) array_ = (array);                                                        \
        __typeof__(*array_->items) item_ = __VA_ARGS__;                                            \
        if (array_->count == array_->capacity) {                                                   \
            array_->capacity = 2 * array_->capacity + 8;                                           \
            array_->items = alloc_resize(array_->items, array_->capacity, sizeof(item_));          \
        }                                                                                          \
        array_->items[array_->count] = item_;                                                      \
        &array_->items[array_->count++];                                                           \
    })

/* Declares `item` as a pointer to each element in turn. */
#define ARRAY_FOREACH(item, array)                                                                 \
    for (__typeof__(*(array)->items) *(item) = (array)->items;                                     \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)      \
                    : (void)0)

#define ARRAY_FREE(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)
