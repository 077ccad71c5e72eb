#include "os/counter_set.h"

#include <string.h>

struct counter_row *counter_set_row(struct counter_set *set, uint8_t scope, const char *name)
{
    char key[1 + COUNTER_NAME_LIMIT] = {(char)scope};
    size_t length = strnlen(name, COUNTER_NAME_LIMIT);

    memcpy(key + 1, name, length);

    uint32_t index = intern(&set->keys, key, 1 + length);
    if (index == set->rows.count)
        ARRAY_PUSH(&set->rows, {scope, (const char *)intern_bytes(&set->keys, index) + 1});
    return &set->rows.items[index];
}

void counter_row_add(struct counter_row *row, unsigned id, counter_sum sum, uint64_t us)
{
    while (row->values.count <= id)
        ARRAY_PUSH(&row->values, {});
    row->values.items[id].sum += sum;
    row->values.items[id].us += us;
}

const struct counter_row *counter_set_host(const struct counter_set *set)
{
    ARRAY_FOREACH (row, &set->rows) {
        if (row->scope == SCOPE_HOST)
            return row;
    }
    return NULL;
}

static void add_row_as(struct counter_set *set, const struct counter_row *from, const char *name)
{
    struct counter_row *to = counter_set_row(set, from->scope, name);

    for (size_t id = 0; id < from->values.count; id++)
        counter_row_add(to, id, from->values.items[id].sum, from->values.items[id].us);
}

void counter_set_add(struct counter_set *set, const struct counter_set *more)
{
    set->start = set->end ? LESSER(set->start, more->start) : more->start;
    set->end = GREATER(set->end, more->end);
    set->elapsed_us += more->elapsed_us;
    ARRAY_FOREACH (row, &more->rows)
        add_row_as(set, row, row->name);
}

static counter_sum operations_of(const struct counter_row *row)
{
    bool is_disk = row->scope == SCOPE_DISK;

    return counter_row_get(row, is_disk ? DISK_READS : INTERFACE_PACKETS_IN).sum +
           counter_row_get(row, is_disk ? DISK_WRITES : INTERFACE_PACKETS_OUT).sum;
}

static int busiest_first(const void *left, const void *right)
{
    const struct counter_row *a = left, *b = right;

    return COMPARE(operations_of(b), operations_of(a)) ?: strcmp(a->name, b->name);
}

void counter_set_limit(struct counter_set *set, size_t most)
{
    struct counter_set limited = {set->start, set->end, set->elapsed_us};
    size_t kept[UINT8_MAX + 1] = {};

    if (set->rows.count <= most)
        return;
    ARRAY_SORT(&set->rows, busiest_first);
    ARRAY_FOREACH (row, &set->rows) {
        bool keeps = strcmp(row->name, OTHER_DEVICES) != 0 && kept[row->scope]++ < most;

        add_row_as(&limited, row, keeps ? row->name : OTHER_DEVICES);
    }
    counter_set_free(set);
    *set = limited;
}

void counter_set_free(struct counter_set *set)
{
    ARRAY_FOREACH (row, &set->rows)
        ARRAY_FREE(&row->values);
    ARRAY_FREE(&set->rows);
    intern_free(&set->keys);
    *set = (struct counter_set){};
}
