/* The files behind executable mappings, each opened once, as soon as it is seen. */
#pragma once

#include <sys/stat.h>

#include "base/idmap.h"
#include "elf/binary.h"
#include "elf/symbol_table.h"
#include "sonde/profile_record.h"
#include "unwind/table.h"

struct mapped_file {
    uint64_t serial; /* from 1, and never used again */
    char *path;      /* as the process saw it, or a name in brackets */
    bool is_anonymous;
    struct binary *binary; /* NULL if it is anonymous or could not be read */
    int error;             /* why it could not */
    size_t users;
    bool is_unreadable;
    bool was_warned_of;

    uint64_t device, inode;
    struct stat status; /* when it was opened */
    uint64_t last_seen;
    unsigned unused_trims;
    bool symbols_were_read;
    struct symbol_table symbols;
    bool unwind_table_was_compiled;
    struct unwind_table unwind_table;
};

/* All zeroes is an empty one. */
struct mapped_files {
    ARRAY(struct mapped_file *) all;
    struct idmap by_identity;
    uint64_t sightings;
};

/* It lasts while it has `users`, and otherwise until the next trim. */
struct mapped_file *mapped_files_get(struct mapped_files *files,
                                     const struct mapping_record *mapping);

/* Closes the files that nothing uses, but for a few that were in use at a recent trim. */
void mapped_files_trim(struct mapped_files *files);
void mapped_files_free(struct mapped_files *files);

/* Runs in a child process, as os/isolate.h describes, on the file opened afresh. */
typedef int (*binary_job)(const struct binary *binary, void *context, struct strbuf *reply);

/*
 * The only way to the file's contents. Returns what the job did, and fills the empty `reply`. If
 * the job crashes or times out, or the file was overwritten, this warns and sets `is_unreadable`,
 * and later calls fail at once and in silence.
 */
int mapped_file_run(struct mapped_file *file, binary_job job, void *context, struct strbuf *reply);

/* Whether the file has not been warned of yet. Ask before each warning, since it gets only one. */
static inline bool mapped_file_claim_warning(struct mapped_file *file)
{
    return !TAKE_LEAVING(file->was_warned_of, true);
}

/* Read on the first call, which warns if they are malformed. Empty if there is no binary. */
const struct symbol_table *mapped_file_symbols(struct mapped_file *file);

/* Compiled on the first call, which warns if it is malformed. NULL if the file has none. */
const struct unwind_table *mapped_file_unwind_table(struct mapped_file *file);

/* Whether it is known to have none, without compiling anything. */
static inline bool mapped_file_lacks_unwind_table(const struct mapped_file *file)
{
    return !file->binary || (file->unwind_table_was_compiled && !file->unwind_table.count);
}
