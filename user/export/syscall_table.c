#include "export/syscall_table.h"

#include <stdio.h>

#include "base/clock.h"

#define CELL_BYTES 64

enum column {
    COLUMN_PERCENT,
    COLUMN_SECONDS,
    COLUMN_MEAN,
    COLUMN_CALLS,
    COLUMN_ERRORS,
    COLUMN_NAME,
    COLUMN_COUNT,
};

static const struct {
    const char *heading;
    int least_width;
} columns[COLUMN_COUNT] = {
    [COLUMN_PERCENT] = {"% time", 6},   [COLUMN_SECONDS] = {"seconds", 11},
    [COLUMN_MEAN] = {"usecs/call", 11}, [COLUMN_CALLS] = {"calls", 9},
    [COLUMN_ERRORS] = {"errors", 9},    [COLUMN_NAME] = {"syscall", 16},
};

static int format_cell(char *cell, enum column column, const struct call_row *row,
                       const struct call_row *total)
{
    const struct call_totals *sums = &row->totals;
    double share =
        row == total ? 1 : (double)sums->total_ns / (double)(total->totals.total_ns ?: 1);

    switch (column) {
    case COLUMN_PERCENT:
        return snprintf(cell, CELL_BYTES, "%.2f", 100 * share);
    case COLUMN_SECONDS:
        return snprintf(cell, CELL_BYTES, "%.6f", (double)sums->total_ns / NS_PER_SECOND);
    case COLUMN_MEAN:
        return snprintf(cell, CELL_BYTES, "%llu", call_row_mean_ns(row) / NS_PER_US);
    case COLUMN_CALLS:
        return snprintf(cell, CELL_BYTES, "%llu", sums->calls);
    case COLUMN_ERRORS:
        return snprintf(cell, CELL_BYTES, "%.0llu", sums->errors);
    default:
        return snprintf(cell, CELL_BYTES, "%s", row->name ?: "total");
    }
}

static void add_cell(struct strbuf *out, enum column column, int width, const char *cell)
{
    if (column == COLUMN_NAME)
        strbuf_printf(out, "%s\n", cell);
    else
        strbuf_printf(out, "%*s ", width, cell);
}

static void add_row(struct strbuf *out, const int *widths, const struct call_row *row,
                    const struct call_row *total)
{
    char cell[CELL_BYTES];

    for (int column = 0; column < COLUMN_COUNT; column++) {
        format_cell(cell, column, row, total);
        add_cell(out, column, widths[column], cell);
    }
}

static void add_rule(struct strbuf *out, const int *widths)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        strbuf_add_repeated(out, '-', widths[column]);
        strbuf_add_char(out, column == COLUMN_COUNT - 1 ? '\n' : ' ');
    }
}

void syscall_table_print(struct strbuf *out, const struct call_summary *summary)
{
    const struct call_row *total = &summary->total;
    int widths[COLUMN_COUNT];
    char cell[CELL_BYTES];

    for (int column = 0; column < COLUMN_COUNT; column++) {
        widths[column] =
            GREATER(format_cell(cell, column, total, total), columns[column].least_width);
        ARRAY_FOREACH (row, &summary->rows)
            widths[column] = GREATER(format_cell(cell, column, *row, total), widths[column]);
        add_cell(out, column, widths[column], columns[column].heading);
    }
    add_rule(out, widths);
    ARRAY_FOREACH (row, &summary->rows)
        add_row(out, widths, *row, total);
    add_rule(out, widths);
    add_row(out, widths, total, total);
}
