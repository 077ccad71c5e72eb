#include "procs/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"
#include "elf/symbols.h"
#include "os/isolate.h"
#include "unwind/compile.h"

/* Enough for the tools of a build, which start again and again. */
#define MAX_UNUSED_FILES 64
/* An open file keeps its disk space, and keeps its file system from being unmounted. */
#define MAX_UNUSED_TRIMS 3
#define VDSO "[vdso]"
#define DELETED " (deleted)"

/* The kernel gives every process of our word size the same image, so ours stands for theirs. */
static int open_vdso(struct mapped_file *file)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

    if (!image)
        return -ENOENT;

    size_t size = image->e_shoff + image->e_shnum * image->e_shentsize;
    AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
    ssize_t written = fd < 0 ? -1 : write(fd, image, size);

    if (written != (ssize_t)size)
        return written < 0 ? -errno : -EFBIG;
    return binary_from_fd(TAKE_FD(fd), &file->binary);
}

static bool changed_since(const struct stat *status, uint64_t time)
{
    uint64_t changed = status->st_ctim.tv_sec * NS_PER_SECOND + status->st_ctim.tv_nsec;

    return changed > time + (clock_read_ns(CLOCK_REALTIME) - clock_now_ns());
}

/*
 * The target controls what is at the path, so we look before we open: opening a device can act on
 * it. Device numbers differ between views of overlayfs and btrfs, and only the inode is compared.
 * A file that the process no longer holds may have handed its inode on, which its age reveals.
 */
static int open_if_same(struct mapped_file *file, const char *path,
                        const struct mapping_record *mapping, bool is_held)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

    if (handle < 0 || fstat(handle, &file->status) < 0)
        return -errno;
    if (!S_ISREG(file->status.st_mode))
        return -ENOEXEC;
    if (file->status.st_ino != mapping->inode ||
        (!is_held && mapping->header.time && changed_since(&file->status, mapping->header.time)))
        return -ESTALE;

    AUTO_FREE char *reopened = alloc_printf("/proc/self/fd/%d", handle);
    return binary_open(reopened, &file->binary);
}

/* The first way also reaches deleted files and other mount namespaces, while the process lives. */
static int open_mapped(struct mapped_file *file, const struct mapping_record *mapping)
{
    AUTO_FREE char *held = alloc_printf("/proc/%u/map_files/%llx-%llx", mapping->header.tid,
                                        mapping->start, mapping->start + mapping->size);
    AUTO_FREE char *theirs = alloc_printf("/proc/%u/root%s", mapping->header.tid, mapping->path);

    if (open_if_same(file, held, mapping, true) == 0 ||
        open_if_same(file, theirs, mapping, false) == 0)
        return 0;
    return open_if_same(file, mapping->path, mapping, false);
}

static bool was_rewritten(const struct mapped_file *file)
{
    struct stat now;

    return file->inode &&
           (fstat(file->binary->fd, &now) < 0 || now.st_size != file->status.st_size ||
            now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

/* A 32-bit process has a vDSO of its own kind, at an address that fits its word. */
static bool is_our_vdso(const struct mapping_record *mapping)
{
    return !mapping->inode && strcmp(mapping->path, VDSO) == 0 && mapping->start > UINT32_MAX;
}

static char *shown_path(const struct mapping_record *mapping)
{
    char *path = alloc_string(mapping->inode || *mapping->path == '[' ? mapping->path : "[anon]");
    size_t length = strlen(path);

    if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
        path[length - strlen(DELETED)] = '\0';
    return path;
}

static void file_free(struct mapped_file *file)
{
    binary_free(file->binary);
    symbol_table_free(&file->symbols);
    unwind_table_free(&file->unwind_table);
    free(file->path);
    free(file);
}

/* Only a hint: the table holds the latest file for each value, and the caller compares in full. */
static uint64_t identity_of(const struct mapped_file *file)
{
    uint64_t name = file->is_anonymous;

    for (const char *at = file->path; *at; at++)
        name = name * 31 + (unsigned char)*at;
    return file->inode ^ file->device << 32 ^ name;
}

static bool is_same_file(const struct mapped_file *a, const struct mapped_file *b)
{
    return a->device == b->device && a->inode == b->inode && a->is_anonymous == b->is_anonymous &&
           strcmp(a->path, b->path) == 0;
}

struct mapped_file *mapped_files_get(struct mapped_files *files,
                                     const struct mapping_record *mapping)
{
    struct mapped_file *file = NEW(struct mapped_file);

    file->path = shown_path(mapping);
    file->device = mapping->device;
    file->inode = mapping->inode;
    file->is_anonymous = !mapping->inode && !is_our_vdso(mapping);
    file->serial = file->last_seen = ++files->sightings;

    struct mapped_file *known = idmap_get(&files->by_identity, identity_of(file));
    if (known && (!is_same_file(known, file) || (known->binary && was_rewritten(known))))
        known = NULL;
    if (!file->is_anonymous && !(known && known->binary))
        file->error = mapping->inode ? open_mapped(file, mapping) : open_vdso(file);

    if (known && !file->binary) {
        known->last_seen = file->last_seen;
        known->unused_trims = 0;
        file_free(file);
        return known;
    }
    idmap_put(&files->by_identity, identity_of(file), file);
    return *ARRAY_PUSH(&files->all, file);
}

static int most_recent_first(const void *left, const void *right)
{
    const struct mapped_file *const *a = left, *const *b = right;

    return COMPARE((*b)->last_seen, (*a)->last_seen);
}

void mapped_files_trim(struct mapped_files *files)
{
    size_t kept = 0, unused = 0;

    ARRAY_SORT(&files->all, most_recent_first);
    ARRAY_FOREACH (file, &files->all) {
        if ((*file)->users ||
            (++unused <= MAX_UNUSED_FILES && ++(*file)->unused_trims <= MAX_UNUSED_TRIMS)) {
            files->all.items[kept++] = *file;
            continue;
        }
        if (idmap_get(&files->by_identity, identity_of(*file)) == *file)
            idmap_remove(&files->by_identity, identity_of(*file));
        file_free(*file);
    }
    files->all.count = kept;
}

void mapped_files_free(struct mapped_files *files)
{
    ARRAY_FOREACH (file, &files->all)
        file_free(*file);
    ARRAY_FREE(&files->all);
    idmap_clear(&files->by_identity, NULL);
}

struct file_job {
    struct mapped_file *file;
    binary_job run;
    void *context;
};

static int run_on_binary(void *context, struct isolate_reply *reply)
{
    const struct file_job *job = context;

    return job->run(job->file->binary, job->context, &reply->bytes);
}

int mapped_file_run(struct mapped_file *file, binary_job job, void *context, struct strbuf *reply)
{
    CLEANUP(isolate_reply_free) struct isolate_reply answer = ISOLATE_NO_REPLY;

    if (!file->binary || file->is_unreadable || was_rewritten(file))
        return -ESTALE;

    struct isolate_job isolated = {
        run_on_binary, &(struct file_job){file, job, context}, {file->binary->fd}};
    int error = isolate_run(&isolated, &answer);
    *reply = TAKE_LEAVING(answer.bytes, (struct strbuf){});
    return error;
}

const struct symbol_table *mapped_file_symbols(struct mapped_file *file)
{
    if (file->symbols_were_read || !file->binary)
        return &file->symbols;

    file->symbols_were_read = true;
    if (was_rewritten(file))
        log_warning("%s was overwritten while it was sampled, so its functions have no names",
                    file->path);
    else if (symbols_read(file->binary, SYSTEM_DEBUG_DIRECTORY, &file->symbols) < 0)
        log_warning("the symbols of %s are malformed, so some of its functions have no names",
                    file->path);
    return &file->symbols;
}

const struct unwind_table *mapped_file_unwind_table(struct mapped_file *file)
{
    if (file->binary && !TAKE_LEAVING(file->unwind_table_was_compiled, true) &&
        !was_rewritten(file) && unwind_compile(file->binary, &file->unwind_table) < 0)
        log_warning("the unwind tables of %s are malformed or too large, so stacks may end there",
                    file->path);
    return file->unwind_table.count ? &file->unwind_table : NULL;
}
