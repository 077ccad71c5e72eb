/* Finds the very file behind a mapping. Any of this can block, so it runs in an isolated job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "sonde/profile_record.h"

#define MAX_ANCESTORS 4

/* A process's parent, its parent and so on. They may share its root, and outlive it. */
struct ancestors {
    uint32_t pids[MAX_ANCESTORS]; /* 0 past the last that is known */
};

/* What changes when a file is written to. */
struct file_version {
    uint64_t size;
    uint64_t modified_ns;
};

/* Returns an O_PATH descriptor of a regular file, or a negative errno. */
int file_search(const struct mapping_record *mapping, const struct ancestors *ancestors);

/* Whether its file system answers file_version_of() from memory, so that no job is needed. */
bool file_version_is_cached(int handle);
int file_version_of(int handle, struct file_version *version);
bool file_has_version(int handle, const struct file_version *version);
