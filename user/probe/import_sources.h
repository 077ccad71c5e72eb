/* Which library defines each function that a process imports, for the sake of its DWARF. */
#pragma once

#include "base/intern.h"
#include "os/target.h"
#include "sites/start_libraries.h"

struct import_sources {
    const struct target *target;
    bool includes_libc; /* whose debug information takes too long to read in every run */

    pid_t pid; /* that the rest describes, or 0 */
    path_list libraries;
    struct interner names;
    ARRAY(const char *) paths; /* by name */
};

/*
 * The first library, of those that the process loads at its start, to export the function. NULL
 * if there is none or its DWARF is not to be used. It lasts until the next call.
 */
const char *import_sources_find(struct import_sources *sources, pid_t pid, const char *name);
/* Drops what has been read, which an exec would make wrong. The struct stays usable. */
void import_sources_forget(struct import_sources *sources);
