/* A profile as one row for each function in each command. */
#pragma once

#include "profile/profile.h"

struct function_row {
    const char *comm;
    const struct profile_function *function;
    uint64_t self_samples;
    uint64_t self_weight;
    uint64_t total_weight; /* with its callees; a recursive function counts once per stack */
};

struct function_rows {
    ARRAY(struct function_row) rows;
};

/* Heaviest first. Without `children`, only the functions that were sampled themselves. */
void function_rows_build(struct function_rows *rows, const struct profile *profile, bool children);
void function_rows_free(struct function_rows *rows);
