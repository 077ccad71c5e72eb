#include "view/function_rows.h"

#include <string.h>

struct row_key {
    const char *comm;
    uint64_t function;
};

/* Spares most frames a search, since a function nearly always runs in the command it last did. */
struct last_use {
    const struct profile_sample *sample;
    uint32_t row;
};

struct builder {
    struct function_rows *rows;
    const struct profile *profile;
    struct interner keys;
    struct last_use *last_uses; /* for each function */
};

static void add_frame(struct builder *builder, const struct profile_sample *sample,
                      uint32_t function, bool is_leaf)
{
    struct last_use *last = &builder->last_uses[function];
    struct row_key key = {sample->comm, function};

    if (last->sample == sample)
        return;
    if (!last->sample || last->sample->comm != sample->comm)
        last->row = intern(&builder->keys, &key, sizeof(key));
    if (last->row == builder->rows->rows.count)
        ARRAY_PUSH(&builder->rows->rows,
                   {sample->comm, &builder->profile->functions.items[function]});
    last->sample = sample;

    struct function_row *row = &builder->rows->rows.items[last->row];
    row->total_weight += sample->weight;
    if (is_leaf) {
        row->self_samples += sample->count;
        row->self_weight += sample->weight;
    }
}

static int heaviest_first(const void *left, const void *right)
{
    const struct function_row *a = left, *b = right;
    int order = COMPARE(b->total_weight, a->total_weight);

    order = order ?: COMPARE(b->self_weight, a->self_weight);
    order = order ?: strcmp(a->comm, b->comm);
    order = order ?: strcmp(a->function->module.name, b->function->module.name);
    order = order ?: strcmp(a->function->name, b->function->name);
    return order ?: COMPARE(a->function->is_inlined, b->function->is_inlined);
}

void function_rows_build(struct function_rows *rows, const struct profile *profile, bool children)
{
    struct builder builder = {rows, profile};

    builder.last_uses = alloc_zeroed(profile->functions.count, sizeof(*builder.last_uses));
    ARRAY_FOREACH (sample, &profile->samples) {
        struct profile_stack stack = profile_stack(profile, sample->stack);

        for (size_t i = 0; i < (children ? stack.depth : 1); i++)
            add_frame(&builder, sample, profile_function_at(profile, stack, i), i == 0);
    }
    free(builder.last_uses);
    intern_free(&builder.keys);
    ARRAY_SORT(&rows->rows, heaviest_first);
}

void function_rows_free(struct function_rows *rows)
{
    ARRAY_FREE(&rows->rows);
}
