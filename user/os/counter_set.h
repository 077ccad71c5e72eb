/* The counters of the host and of each device, as sums that can be added up. */
#pragma once

#include <stdbool.h>

#include "base/intern.h"
#include "sonde/counter_record.h"

/* The row that holds the sum of the devices past a limit. No device has a name with spaces. */
#define OTHER_DEVICES "(all others)"

/* Terabytes of memory times a week of microseconds pass 64 bits. */
typedef unsigned __int128 counter_sum;

struct counter {
    counter_sum sum;
    uint64_t us; /* for which it was known; 0 if it is absent */
};

struct counter_row {
    uint8_t scope;                /* an enum counter_scope, or a newer one */
    const char *name;             /* empty for the host; not yet escaped */
    ARRAY(struct counter) values; /* by id */
};

/* All zeroes is an empty one. */
struct counter_set {
    uint64_t start, end; /* on the wall clock, if the set came from records */
    uint64_t elapsed_us;
    ARRAY(struct counter_row) rows;
    struct interner keys;
};

/* Adds the row if it is new, which moves the others. */
struct counter_row *counter_set_row(struct counter_set *set, uint8_t scope, const char *name);
void counter_row_add(struct counter_row *row, unsigned id, counter_sum sum, uint64_t us);

/* `row` may be NULL. */
static inline struct counter counter_row_get(const struct counter_row *row, unsigned id)
{
    return row && id < row->values.count ? row->values.items[id] : (struct counter){};
}

/* NULL if it has none. */
const struct counter_row *counter_set_host(const struct counter_set *set);

void counter_set_add(struct counter_set *set, const struct counter_set *more);

/* Keeps the `most` busiest devices of each scope, and sums the rest as OTHER_DEVICES. */
void counter_set_limit(struct counter_set *set, size_t most);

void counter_set_free(struct counter_set *set);
