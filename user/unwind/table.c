#include "unwind/table.h"

#include <errno.h>
#include <string.h>

#define PAGE_BYTES (1U << UNWIND_PAGE_BITS)
#define MAX_OFFSET (UINT32_MAX - PAGE_BYTES)

/* The index and the rows, as they are laid out. */
struct pages {
    ARRAY(uint32_t) index; /* counted from the first row */
    ARRAY(uint32_t) rows;
    uint32_t first_page;
    uint32_t rule; /* of the last row */
};

static uint32_t number_of(struct table_builder *builder, const struct unwind_rule *rule)
{
    struct unwind_rule kept = *rule;

    if (builder->prefers_frame_pointers && kept.kind == UNWIND_BY_REGISTER &&
        kept.cfa_register == REGISTER_SP) {
        kept.kind = UNWIND_UNTIL_FRAMED;
        kept.saved_place[SAVED_SPARE_FP] = PLACE_LOST;
        kept.saved_at[SAVED_SPARE_FP] = 0;
        kept.saved_place[SAVED_FP] = PLACE_IN_REGISTER;
        kept.saved_at[SAVED_FP] = REGISTER_FP;
    }
    return intern(&builder->rules, &kept, sizeof(kept));
}

void table_begin_function(struct table_builder *builder, uint64_t start, uint64_t size)
{
    if (start > MAX_OFFSET || size > MAX_OFFSET - start)
        builder->is_too_large = true;
    if (!builder->is_too_large)
        ARRAY_PUSH(&builder->functions, {start, start + size, builder->rows.count});
}

void table_add_rule(struct table_builder *builder, uint64_t from, const struct unwind_rule *rule)
{
    if (builder->rows.count >= UNWIND_MAX_ROWS ||
        intern_count(&builder->rules) >= (1 << UNWIND_RULE_BITS) - 1)
        builder->is_too_large = true;
    if (builder->is_too_large)
        return;

    struct table_function *function = &builder->functions.items[builder->functions.count - 1];
    if (from >= function->end - function->start)
        return;

    struct table_row row = {function->start + from, number_of(builder, rule)};
    struct table_row *rows = builder->rows.items;
    size_t last = builder->rows.count - 1;
    if (function->row_count && row.start <= rows[last].start) {
        rows[last].rule = row.rule;
    } else if (!function->row_count || row.rule != rows[last].rule) {
        ARRAY_PUSH(&builder->rows, row);
        function->row_count++;
    }
}

static void add_row(struct pages *pages, uint32_t start, uint32_t rule)
{
    while (!pages->rows.count || pages->first_page + pages->index.count <= start / PAGE_BYTES) {
        ARRAY_PUSH(&pages->index, pages->rows.count);
        ARRAY_PUSH(&pages->rows, pages->rule);
    }

    uint32_t *last = &pages->rows.items[pages->rows.count - 1];
    uint32_t row = start % PAGE_BYTES << UNWIND_RULE_BITS | rule;
    if ((*last ^ row) >> UNWIND_RULE_BITS == 0)
        *last = row;
    else if (rule != pages->rule)
        ARRAY_PUSH(&pages->rows, row);
    pages->rule = rule;
}

static int by_start(const void *left, const void *right)
{
    const struct table_function *a = left, *b = right;

    return COMPARE(a->start, b->start) ?: COMPARE(a->first_row, b->first_row);
}

void table_sort_functions(struct table_builder *builder)
{
    for (size_t i = 1; i < builder->functions.count; i++)
        if (by_start(&builder->functions.items[i - 1], &builder->functions.items[i]) > 0)
            return ARRAY_SORT(&builder->functions, by_start);
}

static void fill_pages(struct table_builder *builder, struct pages *pages)
{
    const uint32_t no_rule = number_of(builder, &(struct unwind_rule){});
    uint32_t end = 0;

    table_sort_functions(builder);
    pages->first_page = builder->functions.items[0].start / PAGE_BYTES;
    pages->rule = no_rule;
    ARRAY_FOREACH (function, &builder->functions) {
        if (function->start < end)
            continue;
        for (uint32_t i = function->first_row; i < function->first_row + function->row_count; i++)
            add_row(pages, builder->rows.items[i].start, builder->rows.items[i].rule);
        end = function->end;
        add_row(pages, end, no_rule);
    }
    ARRAY_PUSH(&pages->index, pages->rows.count);
}

static void lay_out(const struct interner *rules, const struct pages *pages,
                    struct unwind_table *table)
{
    uint32_t index_at = (1 + (intern_count(rules) + CELL_RULES - 1) / CELL_RULES) * CELL_WORDS;
    uint32_t rows_at = index_at + pages->index.count;

    table->count = (rows_at + pages->rows.count + CELL_WORDS - 1) / CELL_WORDS;
    table->cells = alloc_zeroed(table->count, sizeof(*table->cells));
    table->cells->head = (struct unwind_head){pages->first_page, pages->index.count - 1, index_at};
    for (size_t i = 0; i < intern_count(rules); i++)
        memcpy(&table->cells[1 + i / CELL_RULES].rules[i % CELL_RULES], intern_bytes(rules, i),
               sizeof(struct unwind_rule));

    uint32_t *words = (uint32_t *)table->cells;
    for (size_t i = 0; i < pages->index.count; i++)
        words[index_at + i] = rows_at + pages->index.items[i];
    for (size_t i = 0; i < pages->rows.count; i++)
        words[rows_at + i] = pages->rows.items[i];
}

int table_finish(struct table_builder *builder, struct unwind_table *table)
{
    struct pages pages = {};
    int error = builder->is_too_large ? -EFBIG : 0;

    *table = (struct unwind_table){};
    if (!error && builder->rows.count)
        fill_pages(builder, &pages);
    ARRAY_FREE(&builder->functions);
    ARRAY_FREE(&builder->rows);
    if (pages.rows.count)
        lay_out(&builder->rules, &pages, table);
    ARRAY_FREE(&pages.index);
    ARRAY_FREE(&pages.rows);
    intern_free(&builder->rules);
    return error;
}

void unwind_table_free(struct unwind_table *table)
{
    free(table->cells);
    *table = (struct unwind_table){};
}
