/* Finds the file that holds what was stripped from a binary. */
#pragma once

#include "elf/binary.h"
#include "elf/section.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* Where to look besides SYSTEM_DEBUG_DIRECTORY. All zeroes is nowhere else. */
struct debug_search {
    /* Tried first. Each is laid out like the system's, or holds its files under any names. */
    const char *const *directories;
    size_t directory_count;
    const char *root; /* the target's root directory, such as /proc/PID/root, or NULL */
    const char *path; /* the binary's, as the target sees it, or NULL */
    bool debuginfod;  /* as a last resort, ask the servers in DEBUGINFOD_URLS */
};

/*
 * Looks by build id and by .gnu_debuglink. A file counts only if it has the binary's build id or,
 * where either has none, the link's checksum. Fails with -ENOENT, and opens only regular files.
 */
int debug_file_open(const struct binary *binary, const struct debug_search *search,
                    struct binary **debug);

/* The same for a binary that is not at hand, or a file that dwz shares between debug files. */
int debug_file_open_by_id(const unsigned char *build_id, size_t build_id_size,
                          const struct debug_search *search, struct binary **debug);

/* The file that `debug` names in .gnu_debugaltlink, as dwz writes it. */
int debug_file_open_shared(const struct binary *debug, const struct debug_search *search,
                           struct binary **shared);
