/* The frames whose lines are still to be looked up, which is done for a whole file at a time. */
#pragma once

#include "procs/mapped_file.h"
#include "sym/late_names.h"

/* All zeroes is an empty one. */
struct pending_lines {
    struct idmap by_serial;
    size_t count; /* of frames */
};

/* The file must be looked up before it is closed. */
void pending_lines_add(struct pending_lines *pending, struct mapped_file *file,
                       struct late_frame frame);

/* Each adds to the catalog's definitions, and warns of a file whose DWARF cannot be read. */
void pending_lines_look_up(struct catalog *catalog, struct mapped_file *file);
void pending_lines_look_up_all(struct catalog *catalog);

void pending_lines_free(struct pending_lines *pending);
