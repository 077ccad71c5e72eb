/*
 * Frames in code that a process compiled for itself. They are defined without names, and named
 * whenever its map has been read, which may be only after it has exited.
 */
#pragma once

#include "procs/processes.h"
#include "sym/catalog.h"

/* All zeroes is an empty one. */
struct jit {
    ARRAY(struct jit_process *) all;
    struct idmap latest_by_pid;
    struct idmap early_maps; /* by pid */
    uint64_t serials;
    uint64_t next_reading;
};

/* Takes any record, to learn of processes while they live. */
void jit_observe(struct jit *jit, const struct record_header *record);

/* For a mapping that is seen ahead of its turn, when the process may be gone by then. */
void jit_locate_early(struct jit *jit, const struct mapping_record *mapping);

/* Stands in for catalog_user_frame(). `sample` gives the process and the time. */
struct catalog_frame jit_user_frame(struct jit *jit, struct catalog *catalog,
                                    const struct record_header *sample,
                                    const struct mapping *mapping, uint64_t address);

/* These add names to the catalog's definitions. */
void jit_end_slice(struct jit *jit, struct catalog *catalog, const struct processes *processes,
                   const struct slice_record *slice);
/* It also forgets the frames, whose numbers are about to be used again. */
void jit_end_window(struct jit *jit, struct catalog *catalog);
void jit_finish(struct jit *jit, struct catalog *catalog);

void jit_free(struct jit *jit);
