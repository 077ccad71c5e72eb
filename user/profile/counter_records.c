#include "profile/counter_records.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/cursor.h"
#include "record/build.h"
#include "record/check.h"

#define HAS_OWN_TIME 1 /* in a value's tag, below its id */
#define MAX_ROWS 4096

static void add_leb128(struct strbuf *out, counter_sum value)
{
    for (; value >= 0x80; value >>= 7)
        strbuf_add_char(out, (char)(value | 0x80));
    strbuf_add_char(out, (char)value);
}

static counter_sum read_sum(struct cursor *cursor)
{
    counter_sum sum = 0;

    for (unsigned shift = 0; shift < 128; shift += 7) {
        uint8_t byte = cursor_u8(cursor);

        sum |= (counter_sum)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return sum;
    }
    cursor_fail(cursor);
    return 0;
}

static void add_row(struct strbuf *out, const struct counter_row *row, uint64_t elapsed_us)
{
    size_t count = 0;

    ARRAY_FOREACH (value, &row->values)
        count += value->us != 0;
    if (!count)
        return;
    add_leb128(out, count);
    strbuf_add_char(out, (char)row->scope);
    strbuf_add(out, row->name, strlen(row->name) + 1);
    for (size_t id = 0; id < row->values.count; id++) {
        const struct counter *value = &row->values.items[id];

        if (!value->us)
            continue;
        add_leb128(out, id << 1 | (value->us != elapsed_us ? HAS_OWN_TIME : 0));
        add_leb128(out, value->sum);
        if (value->us != elapsed_us)
            add_leb128(out, value->us);
    }
}

void counters_append(struct strbuf *records, const struct counter_set *set)
{
    struct counters_record record = {{RECORD_COUNTERS}, set->start, set->end, set->elapsed_us};
    CLEANUP(strbuf_free) struct strbuf rows = {};

    ARRAY_FOREACH (row, &set->rows)
        add_row(&rows, row, set->elapsed_us);
    record_append(records, &record, sizeof(record), rows.data, rows.length);
}

static void read_row(struct cursor *rows, uint64_t count, struct counter_set *set)
{
    uint8_t scope = cursor_u8(rows);
    const char *name = cursor_string(rows);

    if (!name || strlen(name) > COUNTER_NAME_LIMIT || set->rows.count >= MAX_ROWS) {
        cursor_fail(rows);
        return;
    }

    struct counter_row *row = counter_set_row(set, scope, name);
    for (; count && !rows->failed; count--) {
        uint64_t tag = cursor_uleb128(rows);
        counter_sum sum = read_sum(rows);
        uint64_t us = tag & HAS_OWN_TIME ? cursor_uleb128(rows) : set->elapsed_us;

        if (tag >> 1 < COUNTER_ID_LIMIT)
            counter_row_add(row, tag >> 1, sum, us);
        else
            cursor_fail(rows);
    }
}

int counters_decode(const struct record_header *header, struct counter_set *set)
{
    const struct counters_record *record = (const void *)header;
    struct cursor rows = cursor_over(record->rows, header->size - sizeof(*record));

    set->start = record->start;
    set->end = record->end;
    set->elapsed_us = record->elapsed_us;
    /* The padding reads as a row of no values. */
    for (uint64_t count; rows.left && (count = cursor_uleb128(&rows));)
        read_row(&rows, count, set);
    return rows.failed ? -EBADMSG : 0;
}

void counters_next(const struct strbuf *records, size_t *at, struct counter_set *set)
{
    const struct record_header *record = (const void *)(records->data + *at);

    counters_decode(record, set);
    *at += record->size;
}

void counters_end_window(struct host_reading *last, uint64_t start, uint64_t end,
                         struct strbuf *records)
{
    CLEANUP(counter_set_free) struct counter_set change = {start, end};
    struct host_reading now = {};

    host_counters_read(&now, last->root);
    host_counters_between(last, &now, &change);
    host_reading_free(last);
    *last = now;
    counter_set_limit(&change, WINDOW_DEVICES);
    counters_append(records, &change);
}
