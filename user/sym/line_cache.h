/*
 * The source lines of one file's addresses, kept from window to window so that a steady service
 * needs no job. A job also learns the rest of each function, where most later samples will fall.
 */
#pragma once

#include "base/intern.h"
#include "procs/mapped_file.h"
#include "sym/late_names.h"

/* Addresses in a row that have the same answer. */
struct line_run {
    uint64_t address;
    uint32_t size;
    uint32_t lines, name; /* each 1 + its id in `values`, or 0 for none */
};

/* All zeroes is an empty one. */
struct line_cache {
    ARRAY(struct line_run) runs; /* sorted, and none overlaps another */
    struct interner values;
    size_t value_bytes;
    struct late_frames wanted; /* sorted */
    uint64_t rests_until;      /* for the caller, who rations the jobs */
    bool is_final;             /* the file has no lines, or they cannot be read */
};

/* Notes those of the frames that it knows nothing of. Returns whether a job has anything to do. */
bool line_cache_want(struct line_cache *cache, const struct late_frames *frames);

/* Runs the job, and warns if it fails. */
void line_cache_fill(struct line_cache *cache, struct mapped_file *file);

/* Adds what it knows of the frames to the catalog's definitions. */
void line_cache_answer(const struct line_cache *cache, const struct late_frames *frames,
                       struct catalog *catalog);

size_t line_cache_bytes(const struct line_cache *cache);
void line_cache_free(struct line_cache *cache);
