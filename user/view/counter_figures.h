/* The rates, shares and means that people read, worked out from the host's counters. */
#pragma once

#include "os/counter_set.h"

/* Each is a set of counters, with a bit for each id, whose means over time are summed. */
struct counter_formula {
    double scale;
    uint64_t of, less, over; /* scale * (of - less) / over, where `over` may be empty */
};

struct counter_figure {
    const char *heading; /* sar's or iostat's, where they have the figure */
    const char *key;     /* for JSON; never changes */
    struct counter_formula formula;
    bool is_whole; /* shown without decimals */
};

enum counter_group_id {
    GROUP_CPU,
    GROUP_TASKS,
    GROUP_MEMORY,
    GROUP_PAGING,
    GROUP_DISK,
    GROUP_NETWORK,
    GROUP_TCP,
    GROUP_PRESSURE,
    COUNTER_GROUP_COUNT,
};

struct counter_group {
    const char *name;
    enum counter_scope scope;
    const struct counter_figure *figures; /* up to one without a key */
};

extern const struct counter_group counter_groups[COUNTER_GROUP_COUNT];

/* The key must be one of the group's. */
const struct counter_figure *counter_figure_named(enum counter_group_id group, const char *key);

/* NAN if it is not known. A device's `row` may be one without values, which was idle. */
double counter_figure_value(const struct counter_figure *figure, const struct counter_set *set,
                            const struct counter_row *row);

/* Whether time that no window covers lies between two windows. */
bool counters_have_gap(uint64_t earlier_end, uint64_t later_start);
