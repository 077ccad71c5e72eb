/* What was mapped where, in which process, when. All zeroes is an empty one. */
#pragma once

#include "procs/address_space.h"

struct processes {
    struct idmap by_pid;
    struct mapped_files files;
    /* Unless it is NULL, processes_open_early() tells it of each mapping. */
    void (*seen_early)(struct processes *processes, const struct mapping_record *mapping);
};

/*
 * Learns from a mapping, fork, exec or exit record, and returns false for any other. They must come
 * in order of time, and may come twice.
 */
bool processes_apply(struct processes *processes, const struct record_header *record);

/* Opens the file of a mapping that will be applied later, by when the process may be gone. */
void processes_open_early(struct processes *processes, const struct mapping_record *mapping);

/* Never NULL: a pid that we know nothing of has nothing mapped. */
const struct address_space *processes_space_of(const struct processes *processes, uint32_t pid);

/*
 * Appends records that end each process that is gone although no exit has come: the event was lost,
 * or it left the target first. Apply them after all the events up to now.
 */
void processes_find_gone(const struct processes *processes, struct strbuf *records);

/* Drops all that is needed only to answer for the past before `time`. */
void processes_forget(struct processes *processes, uint64_t time);
void processes_free(struct processes *processes);
