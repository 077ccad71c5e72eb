#include "tui/zoom.h"

#include "base/cleanup.h"

void zoom_in(struct zoom *zoom, enum zoom_kind kind, uint32_t id, const char *name)
{
    zoom_out_of(zoom, kind);
    ARRAY_PUSH(&zoom->steps, {kind, id, alloc_string(name)});
}

bool zoom_out_of(struct zoom *zoom, enum zoom_kind kind)
{
    ARRAY_FOREACH (step, &zoom->steps) {
        if (step->kind != kind)
            continue;
        free(step->name);
        zoom->steps.count--;
        memmove(step, step + 1, (zoom->steps.items + zoom->steps.count - step) * sizeof(*step));
        return true;
    }
    return false;
}

bool zoom_out(struct zoom *zoom)
{
    if (!zoom->steps.count)
        return false;
    free(zoom->steps.items[--zoom->steps.count].name);
    return true;
}

void zoom_free(struct zoom *zoom)
{
    while (zoom_out(zoom)) {
    }
    ARRAY_FREE(&zoom->steps);
}

static bool is_task(enum zoom_kind kind)
{
    return kind == ZOOM_PROCESS || kind == ZOOM_THREAD;
}

static uint32_t task_of(const struct profile_sample *sample, enum zoom_kind kind)
{
    return kind == ZOOM_PROCESS ? sample->pid : sample->tid;
}

bool zoom_drops_samples(const struct zoom *zoom)
{
    ARRAY_FOREACH (step, &zoom->steps)
        if (is_task(step->kind))
            return true;
    return false;
}

bool zoom_keeps_sample(const struct profile_sample *sample, void *context)
{
    const struct zoom *zoom = context;

    ARRAY_FOREACH (step, &zoom->steps)
        if (is_task(step->kind) && task_of(sample, step->kind) != step->id)
            return false;
    return true;
}

bool zoom_keeps_row(const struct zoom *zoom, const struct function_row *row)
{
    const struct profile_module *module = &row->function->module;

    ARRAY_FOREACH (step, &zoom->steps)
        if ((step->kind == ZOOM_MODULE && strcmp(module->path, step->name) != 0) ||
            (step->kind == ZOOM_KERNEL && module->kind != FRAME_KERNEL))
            return false;
    return true;
}

void zoom_describe(const struct zoom *zoom, struct strbuf *out)
{
    ARRAY_FOREACH (step, &zoom->steps) {
        if (step != zoom->steps.items)
            strbuf_add_string(out, " > ");
        if (is_task(step->kind))
            strbuf_printf(out, "%s %u (%s)", step->kind == ZOOM_PROCESS ? "process" : "thread",
                          step->id, step->name);
        else
            strbuf_add_string(out, basename(step->name));
    }
}

static int heaviest_first(const void *left, const void *right)
{
    const struct zoom_task *a = left, *b = right;

    return COMPARE(b->weight, a->weight) ?: COMPARE(a->id, b->id);
}

void zoom_list_tasks(zoom_tasks *tasks, const struct function_rows *rows,
                     const struct function_row *row, enum zoom_kind kind)
{
    CLEANUP(intern_free) struct interner ids = {};

    for (size_t i = rows->sample_starts[row->number]; i < rows->sample_starts[row->number + 1];
         i++) {
        const struct profile_sample *sample = &rows->profile->samples.items[rows->samples[i]];
        uint32_t id = task_of(sample, kind), number = intern(&ids, &id, sizeof(id));
        struct zoom_task *task =
            number < tasks->count ? &tasks->items[number] : ARRAY_PUSH(tasks, {id, sample->comm});

        task->weight += sample->weight;
    }
    ARRAY_SORT(tasks, heaviest_first);
}
