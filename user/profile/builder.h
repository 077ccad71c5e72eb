/* Fills a profile without records. Call profile_finish() afterwards, as for a recording. */
#pragma once

#include "profile/profile.h"

/* The same as in a recording. */
#define BUILDER_MAX_DEPTH UINT16_MAX
#define BUILDER_LABEL_MODULE "[state]"

/* Each returns the number of what it adds. Text need not be terminated, and is cut if long. */
const char *builder_string(struct profile *profile, const char *text, size_t size);
uint32_t builder_add_text(struct profile *profile, const char *text, size_t size);
uint32_t builder_add_symbol(struct profile *profile, const char *name, size_t size);
/* It needs only a path and a kind. */
uint32_t builder_add_module(struct profile *profile, struct profile_module module);
/* The levels are as in a frame_source_record, and there may be none. */
uint32_t builder_add_place(struct profile *profile, struct profile_place place,
                           const struct source_level *levels, size_t level_count);
/* A place that is no code, such as "[no stack]". */
uint32_t builder_add_label(struct profile *profile, const char *name);

/*
 * The places are leaf first. A sample without a value is left out. Fails with -EOVERFLOW if a total
 * would pass INT64_MAX.
 */
int builder_add_sample(struct profile *profile, struct profile_sample sample,
                       const uint32_t *places, size_t depth);
