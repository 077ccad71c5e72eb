#include "tui/row_samples.h"

static bool is_of_task(const struct sort_keys *sort, const struct function_row *row,
                       const struct profile_sample *sample)
{
    return (sample->comm == row->comm || !sort_keys_have(sort, SORT_COMM)) &&
           (sample->pid == row->pid || !sort_keys_have(sort, SORT_PID)) &&
           (sample->tid == row->tid || !sort_keys_have(sort, SORT_TID)) &&
           (sample->cpu == row->cpu || !sort_keys_have(sort, SORT_CPU));
}

static bool holds_code(const struct function_rows *rows, uint32_t code, struct profile_stack stack)
{
    for (size_t i = 0; i < (rows->children ? stack.depth : 1); i++)
        if (rows->frame_codes[stack.frames[i]] == code)
            return true;
    return false;
}

void row_samples_find(struct row_samples *samples, const struct function_rows *rows,
                      const struct function_row *row, struct zoom *zoom)
{
    const struct profile *profile = rows->profile;

    samples->rows = *rows;
    samples->row = *row;
    if (rows->sample_starts)
        return;

    ARRAY_FOREACH (sample, &profile->samples)
        if (holds_code(rows, row->code, profile_stack(profile, sample->stack)) &&
            is_of_task(&rows->sort, row, sample) && zoom_keeps_sample(sample, zoom))
            ARRAY_PUSH(&samples->found, sample - profile->samples.items);
    samples->row.number = 0;
    samples->starts[1] = samples->found.count;
    samples->rows.sample_starts = samples->starts;
    samples->rows.samples = samples->found.items;
}

void row_samples_free(struct row_samples *samples)
{
    ARRAY_FREE(&samples->found);
}
