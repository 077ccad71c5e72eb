/* One process's /tmp/perf-PID.map, which that process controls and we do not trust. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct jit_map {
    pid_t pid;
    pid_t own_pid; /* in its own PID namespace */
    uid_t owner;
    uint64_t not_before, not_after; /* on the wall clock: when this process can have written it */
    int directory;                  /* its /tmp, or -1 if the map is out of reach */
    bool was_warned_of;
};

struct jit_name {
    size_t index; /* of the address */
    uint64_t start, size;
    const char *name;
};

typedef void (*jit_name_visitor)(const struct jit_name *name, void *context);

/* Call it while the process lives. The map need not exist yet, and stays in reach afterwards. */
void jit_map_locate(struct jit_map *map, pid_t pid, pid_t tid);

/*
 * Visits each of the sorted addresses that the map names. Warns, once, of a map that is there and
 * unfit. Until `is_final`, the process may be in the middle of writing it.
 */
void jit_map_read(struct jit_map *map, const uint64_t *addresses, size_t count, bool is_final,
                  jit_name_visitor visit, void *context);
void jit_map_close(struct jit_map *map);
