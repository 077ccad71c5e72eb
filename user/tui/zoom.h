/* The part of a profile that the user has narrowed the table to, by name and number. */
#pragma once

#include "view/function_rows.h"

enum zoom_kind {
    ZOOM_PROCESS,
    ZOOM_THREAD,
    ZOOM_MODULE, /* these two pick rows and leave their shares alone */
    ZOOM_KERNEL,
};

struct zoom_step {
    enum zoom_kind kind;
    uint32_t id;
    char *name; /* a task's, or a module's path */
};

/* At most one step of each kind, the latest last. All zeroes is the whole profile. */
struct zoom {
    ARRAY(struct zoom_step) steps;
};

struct zoom_task {
    uint32_t id;
    const char *comm;
    uint64_t weight;
};

typedef ARRAY(struct zoom_task) zoom_tasks;

void zoom_in(struct zoom *zoom, enum zoom_kind kind, uint32_t id, const char *name);
/* Each returns whether there was such a step to undo. */
bool zoom_out_of(struct zoom *zoom, enum zoom_kind kind);
bool zoom_out(struct zoom *zoom);
void zoom_free(struct zoom *zoom);

bool zoom_drops_samples(const struct zoom *zoom);
/* Fits a row_query. */
bool zoom_keeps_sample(const struct profile_sample *sample, void *zoom);
bool zoom_keeps_row(const struct zoom *zoom, const struct function_row *row);
void zoom_describe(const struct zoom *zoom, struct strbuf *out);

/* The processes or threads of a row, heaviest first. `rows` was built `with_samples`. */
void zoom_list_tasks(zoom_tasks *tasks, const struct function_rows *rows,
                     const struct function_row *row, enum zoom_kind kind);
