#include "export/syscall_table.h"

#include <stdio.h>

#include "base/clock.h"

#define CELL_BYTES 64

static const struct {
    const char *heading;
    int least_width;
} columns[COLUMN_COUNT] = {
    [COLUMN_PERCENT] = {"% time", 6},   [COLUMN_SECONDS] = {"seconds", 11},
    [COLUMN_MEAN] = {"usecs/call", 11}, [COLUMN_SHORTEST] = {"shortest", 8},
    [COLUMN_LONGEST] = {"longest", 8},  [COLUMN_P50] = {"p50 usecs", 11},
    [COLUMN_P99] = {"p99 usecs", 11},   [COLUMN_CALLS] = {"calls", 9},
    [COLUMN_ERRORS] = {"errors", 9},    [COLUMN_NAME] = {"syscall", 16},
};

void syscall_table_init(struct syscall_table *table)
{
    *table = (struct syscall_table){
        {COLUMN_PERCENT, COLUMN_SECONDS, COLUMN_MEAN, COLUMN_CALLS, COLUMN_ERRORS, COLUMN_NAME},
        6,
        CALL_ORDER_TIME};
}

bool syscall_table_has(const struct syscall_table *table, enum syscall_column column)
{
    for (unsigned i = 0; i < table->column_count; i++)
        if (table->columns[i] == column)
            return true;
    return false;
}

void syscall_table_add_percentiles(struct syscall_table *table)
{
    static const enum syscall_column added[] = {COLUMN_P50, COLUMN_P99, COLUMN_LONGEST};

    for (size_t i = 0; i < COUNT_OF(added); i++) {
        if (syscall_table_has(table, added[i]))
            continue;
        table->columns[table->column_count] = table->columns[table->column_count - 1];
        table->columns[table->column_count++ - 1] = added[i];
    }
}

static int format_seconds(char *cell, uint64_t ns)
{
    return snprintf(cell, CELL_BYTES, "%.6f", (double)ns / NS_PER_SECOND);
}

static int format_cell(char *cell, enum syscall_column column, const struct call_row *row,
                       const struct call_row *total)
{
    const struct call_totals *sums = &row->totals;
    double share =
        row == total ? 1 : (double)sums->total_ns / (double)(total->totals.total_ns ?: 1);

    switch (column) {
    case COLUMN_PERCENT:
        return snprintf(cell, CELL_BYTES, "%.2f", 100 * share);
    case COLUMN_SECONDS:
        return format_seconds(cell, sums->total_ns);
    case COLUMN_SHORTEST:
        return format_seconds(cell, sums->min_ns);
    case COLUMN_LONGEST:
        return format_seconds(cell, sums->max_ns);
    case COLUMN_P50:
    case COLUMN_P99:
        return snprintf(cell, CELL_BYTES, "%.1f",
                        (double)call_row_percentile_ns(row, column == COLUMN_P50 ? 50 : 99) /
                            NS_PER_US);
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

struct printer {
    struct strbuf *out;
    const struct syscall_table *table;
    const struct call_row *total;
    int widths[COLUMN_COUNT];
};

static void add_cell(const struct printer *printer, unsigned index, const char *cell)
{
    bool is_last = index + 1 == printer->table->column_count;
    int width = printer->widths[index];

    if (printer->table->columns[index] == COLUMN_NAME)
        width = is_last ? 0 : -width;
    strbuf_printf(printer->out, "%*s%c", width, cell, is_last ? '\n' : ' ');
}

static void add_row(const struct printer *printer, const struct call_row *row)
{
    char cell[CELL_BYTES];

    for (unsigned i = 0; i < printer->table->column_count; i++) {
        format_cell(cell, printer->table->columns[i], row, printer->total);
        add_cell(printer, i, cell);
    }
}

static void add_rule(const struct printer *printer)
{
    for (unsigned i = 0; i < printer->table->column_count; i++) {
        strbuf_add_repeated(printer->out, '-', printer->widths[i]);
        strbuf_add_char(printer->out, i + 1 == printer->table->column_count ? '\n' : ' ');
    }
}

void syscall_table_print(struct strbuf *out, const struct syscall_table *table,
                         const struct call_summary *summary)
{
    struct printer printer = {out, table, &summary->total};
    char cell[CELL_BYTES];

    for (unsigned i = 0; i < table->column_count; i++) {
        enum syscall_column column = table->columns[i];
        int width = GREATER(format_cell(cell, column, printer.total, printer.total),
                            columns[column].least_width);

        ARRAY_FOREACH (row, &summary->rows)
            width = GREATER(format_cell(cell, column, *row, printer.total), width);
        printer.widths[i] = width;
        add_cell(&printer, i, columns[column].heading);
    }
    add_rule(&printer);
    ARRAY_FOREACH (row, &summary->rows)
        add_row(&printer, *row);
    add_rule(&printer);
    add_row(&printer, printer.total);
}
