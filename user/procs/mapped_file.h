/*
 * The files behind executable mappings, each opened once, as soon as it is seen. Only isolated jobs
 * read them: this process holds plain data, and a handle that needs nothing of the file system.
 */
#pragma once

#include "base/idmap.h"
#include "elf/debug_file.h"
#include "elf/symbol_table.h"
#include "os/memory_budget.h"
#include "procs/file_search.h"
#include "sonde/profile_record.h"
#include "unwind/table.h"

#define DEFAULT_TABLE_BYTES (256UL << 20)

/* All that is needed to open a mapping's file later. */
struct postponed_opening {
    struct ancestors ancestors;
    struct mapping_record *mapping;
};

struct mapped_file {
    uint64_t serial; /* from 1, and never used again */
    char *path;      /* as the process saw it, or a name in brackets */
    /* Its header, segments and build id alone. NULL if it is anonymous or could not be read. */
    struct binary *binary;
    size_t users;

    uint64_t device, inode;
    struct mapped_files *owner;
    struct file_version version; /* when it was opened */
    uint64_t checked_at;
    uint64_t last_seen;

    /* Unless its mapping is NULL, this only stands in for a file: see mapped_file_settle(). */
    struct postponed_opening postponed;

    uint64_t last_used;
    uint64_t used_at, refused_at; /* times, kept only under a memory budget */
    uint64_t names_hash;
    struct symbol_table symbols;
    struct unwind_table unwind_table;

    int error;  /* why there is no binary, unless a warning has said so */
    int handle; /* O_PATH, or -1 if it was not found */
    unsigned misses;
    unsigned unused_trims;
    char root[sizeof("/proc/4294967295/root")]; /* of the latest process to map it */
    bool is_anonymous;
    bool is_unreadable;
    bool was_warned_of;
    bool version_is_cached;
    bool symbols_were_read;
    bool unwind_table_was_compiled;
};

/* All zeroes is an empty one. */
struct mapped_files {
    ARRAY(struct mapped_file *) all;
    struct idmap by_identity;
    struct idmap closed; /* the identities of files that were found and later closed */
    struct idmap warned; /* under a budget, the identities of the files that were warned of */
    uint64_t sightings;
    struct idmap stalled_since;             /* by device */
    uint64_t opening_device, opening_since; /* of the file being opened; the time is 0 if none is */
    uint64_t table_uses;
    size_t table_bytes; /* the cap on symbols and unwind tables, or 0 for the default */
    /* A trim calls it, unless it is NULL, while the file can still be read. */
    void (*before_closing)(struct mapped_files *files, struct mapped_file *file);
};

static inline size_t mapped_files_table_cap(const struct mapped_files *files)
{
    return files->table_bytes ?: memory_budget.tables ?: DEFAULT_TABLE_BYTES;
}

/* It lasts while it has `users`, and otherwise until the next trim. */
struct mapped_file *mapped_files_get(struct mapped_files *files,
                                     const struct mapping_record *mapping,
                                     const struct ancestors *ancestors);

/*
 * Opening takes a job, and most short processes are never sampled. So under a memory budget, a file
 * that has come and gone before gets a stand-in. This makes one user of that a user of the file.
 */
void mapped_file_settle(struct mapped_file **file);

/* Whether a file on the device has been opening for so long that the device may have stalled. */
bool mapped_files_suspect_stall(const struct mapped_files *files, uint64_t device);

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

/* Where a job should look for the file's debug file. It points into `file`. */
struct debug_search mapped_file_debug_search(const struct mapped_file *file);

/* Whether the file has not been warned of yet. Ask before each warning, since it gets only one. */
bool mapped_file_claim_warning(struct mapped_file *file);

/*
 * Read on the first call, which warns if they are malformed. Empty if there is no binary. Both
 * kinds of table hold until the next trim, or until another file is asked for one.
 */
const struct symbol_table *mapped_file_symbols(struct mapped_file *file);

/* Compiled on the first call, which warns if it is malformed. NULL if the file has none. */
const struct unwind_table *mapped_file_unwind_table(struct mapped_file *file);

/* Whether it is known to have none, without compiling anything. */
static inline bool mapped_file_lacks_unwind_table(const struct mapped_file *file)
{
    if (file->postponed.mapping)
        return false;
    return !file->binary || (file->unwind_table_was_compiled && !file->unwind_table.count);
}
