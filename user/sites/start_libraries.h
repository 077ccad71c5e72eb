/* Predicts the libraries that the dynamic loader maps before a program starts. It runs nothing. */
#pragma once

#include "elf/binary.h"

#define START_LIBRARIES_MAX 4096
#define LOADER_CACHE_PATH "/etc/ld.so.cache"

typedef ARRAY(char *) path_list;

void path_list_free(path_list *paths);

/* Each may be NULL. */
struct loader_environment {
    const char *library_path;
    const char *preload;
};

/*
 * Appends the interpreter and the libraries, leaving out what it cannot find. Where the choice
 * depends on the processor, as with glibc-hwcaps, it appends every candidate.
 */
void start_libraries_find(const char *program, struct loader_environment environment,
                          path_list *paths);

/* Appends the paths that the bytes of an ld.so.cache give for the name. */
void loader_cache_find(struct cursor cache, const char *name, path_list *paths);
