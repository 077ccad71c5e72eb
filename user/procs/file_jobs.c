#include "procs/file_jobs.h"

#include <sys/vfs.h>

#include "base/clock.h"
#include "base/log.h"
#include "elf/debuginfod.h"
#include "elf/vdso.h"
#include "os/isolate.h"

/* Each try at a stalled file system holds sonde up for seconds. */
#define STALL_RETRY_NS (60 * NS_PER_SECOND)
#define RECHECK_NS NS_PER_SECOND
/* A download keeps to limits of its own, which are lower. */
#define DOWNLOAD_STALL_MS (60 * 1000)
#define DOWNLOAD_TOTAL_MS (15 * 60 * 1000)
#define MAX_SEGMENTS 1024
/* Not an error that reading gives. */
#define REWRITTEN ETXTBSY

struct opening {
    int handle; /* or -1, to search for it */
    const struct mapping_record *mapping;
    const struct ancestors *ancestors;
};

/* The reply to an opening. The segments follow it. */
struct opened {
    struct file_version version;
    uint64_t version_is_cached;
    GElf_Ehdr header;
    uint64_t build_id_size;
    unsigned char build_id[BUILD_ID_MAX];
};

struct reading {
    const struct mapped_file *file;
    binary_job run;
    void *context;
};

static bool gave_no_answer(int error)
{
    return error == -ISOLATE_CRASHED || error == -ISOLATE_OUT_OF_MEMORY ||
           error == -ISOLATE_STALLED || error == -ISOLATE_TOO_SLOW;
}

static bool is_on_stalled_device(struct mapped_file *file)
{
    const uint64_t *since = idmap_get(&file->owner->stalled_since, file->device);

    return since && clock_now_ns() - *since < STALL_RETRY_NS;
}

static void note_stalled_device(struct mapped_file *file)
{
    uint64_t *since = idmap_get(&file->owner->stalled_since, file->device);

    if (!since) {
        since = NEW(uint64_t);
        idmap_put(&file->owner->stalled_since, file->device, since);
        log_warning("the file system of %s does not answer, so functions in its files may have no "
                    "names",
                    file->path);
    }
    *since = clock_now_ns();
}

/* While a file system is known to have stalled, no job on it starts. */
static int run_job(struct mapped_file *file, const struct isolate_job *job,
                   struct isolate_reply *reply)
{
    if (is_on_stalled_device(file))
        return -ISOLATE_STALLED;

    int error = isolate_run(job, reply);
    if (error == -ISOLATE_STALLED)
        note_stalled_device(file);
    return error;
}

static void give_up(struct mapped_file *file, int error)
{
    /* Under a budget, one table may be too large and the next fit. Each is asked for only once. */
    file->is_unreadable |= error != -ISOLATE_OUT_OF_MEMORY || !memory_is_budgeted();
    if (!mapped_file_claim_warning(file) || is_on_stalled_device(file))
        return;
    if (error == -REWRITTEN)
        log_warning("%s was overwritten while it was sampled, so its functions have no names",
                    file->path);
    else if (!file->is_unreadable)
        log_warning("%s is too large for --max-memory, so its frames may lack names, lines or "
                    "callers; raise that",
                    file->path);
    else
        log_warning("cannot read %s, so its functions may have no names: %s", file->path,
                    error == -ISOLATE_STALLED ? "the search for its debug file stalled"
                                              : isolate_strerror(error));
}

static int open_in_child(void *context, struct isolate_reply *reply)
{
    const struct opening *opening = context;
    int handle =
        opening->handle >= 0 ? opening->handle : file_search(opening->mapping, opening->ancestors);
    struct binary *binary = NULL;

    if (handle < 0)
        return handle;

    struct opened opened = {.version_is_cached = file_version_is_cached(handle)};
    int error = file_version_of(handle, &opened.version) ?: binary_from_handle(handle, &binary);
    if (binary) {
        opened.header = binary->header;
        opened.build_id_size = binary->build_id_size;
        memcpy(opened.build_id, binary->build_id, sizeof(opened.build_id));
    }
    reply->fd = handle;
    strbuf_add(&reply->bytes, &opened, sizeof(opened));
    if (binary)
        strbuf_add(&reply->bytes, binary->segments.items,
                   binary->segments.count * sizeof(struct segment));
    return error;
}

static int take_binary(struct mapped_file *file, const struct opened *opened, struct cursor *rest)
{
    if (rest->failed || opened->build_id_size > BUILD_ID_MAX ||
        rest->left % sizeof(struct segment) || rest->left / sizeof(struct segment) > MAX_SEGMENTS)
        return -ENOEXEC;

    struct binary *binary = file->binary = NEW(struct binary);
    binary->fd = -1;
    binary->header = opened->header;
    binary->build_id_size = opened->build_id_size;
    memcpy(binary->build_id, opened->build_id, sizeof(binary->build_id));
    while (rest->left)
        cursor_read(rest, ARRAY_PUSH(&binary->segments, {}), sizeof(struct segment));
    return 0;
}

void file_open(struct mapped_file *file, const struct mapping_record *mapping,
               const struct ancestors *ancestors)
{
    CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;
    AUTO_CLOSE int vdso = mapping->inode ? -1 : vdso_copy();
    struct isolate_job job = {open_in_child, &(struct opening){vdso, mapping, ancestors}, {vdso}};
    int error = !mapping->inode && vdso < 0 ? vdso : run_job(file, &job, &reply);
    struct cursor bytes = cursor_over(reply.bytes.data, reply.bytes.length);
    struct opened opened;

    if (gave_no_answer(error)) {
        give_up(file, error);
        return;
    }
    cursor_read(&bytes, &opened, sizeof(opened));
    file->handle = TAKE_FD(reply.fd);
    file->version = opened.version;
    file->version_is_cached = opened.version_is_cached;
    file->checked_at = clock_now_ns();
    file->error = error ?: take_binary(file, &opened, &bytes);
}

static int check_in_child(void *context, struct isolate_reply *reply)
{
    const struct mapped_file *file = context;

    return file_has_version(file->handle, &file->version) ? 0 : -REWRITTEN;
}

bool file_was_rewritten(struct mapped_file *file)
{
    CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;

    if (file->version_is_cached)
        return !file_has_version(file->handle, &file->version);
    if (clock_now_ns() - file->checked_at < RECHECK_NS)
        return false;

    int error = run_job(file, &(struct isolate_job){check_in_child, file, {file->handle}}, &reply);
    if (error != -REWRITTEN)
        file->checked_at = clock_now_ns();
    return error == -REWRITTEN;
}

/* The check comes last, so that it also catches a write during the job. */
static int read_in_child(void *context, struct isolate_reply *reply)
{
    const struct reading *reading = context;
    const struct mapped_file *file = reading->file;
    struct binary *binary = NULL;
    int error = binary_from_handle(file->handle, &binary)
                    ?: reading->run(binary, reading->context, &reply->bytes);

    return file_has_version(file->handle, &file->version) ? error : -REWRITTEN;
}

/* FUSE and NFS answer this one only by asking their server. */
static int ask_file_system(void *context, struct isolate_reply *reply)
{
    const struct mapped_file *file = context;
    struct statfs status;

    return fstatfs(file->handle, &status) < 0 ? -errno : 0;
}

static int run_reading(struct reading *reading, struct mapped_file *file, bool is_alone,
                       struct strbuf *reply)
{
    CLEANUP(isolate_reply_free) struct isolate_reply answer = ISOLATE_NO_REPLY;
    struct isolate_job job = {read_in_child, reading, {file->handle}};

    if (!file->binary || file->is_unreadable)
        return -ESTALE;
    if (!is_alone && debuginfod_is_enabled()) {
        job.stall_ms = DOWNLOAD_STALL_MS;
        job.total_ms = DOWNLOAD_TOTAL_MS;
    }

    int error = is_alone || is_on_stalled_device(file) ? run_job(file, &job, &answer)
                                                       : isolate_run(&job, &answer);
    /* It may have been another file system that the job waited for. */
    if (error == -ISOLATE_STALLED)
        run_job(file,
                &(struct isolate_job){ask_file_system, file, {file->handle}, .stall_ms = 1000},
                &answer);
    if (gave_no_answer(error) || error == -REWRITTEN)
        give_up(file, error);
    else
        *reply = TAKE_LEAVING(answer.bytes, (struct strbuf){});
    return error;
}

int mapped_file_run(struct mapped_file *file, binary_job job, void *context, struct strbuf *reply)
{
    return run_reading(&(struct reading){file, job, context}, file, false, reply);
}

struct debug_search mapped_file_debug_search(const struct mapped_file *file)
{
    return (struct debug_search){
        .root = file->root,
        .path = file->inode ? file->path : NULL,
        .debuginfod = debuginfod_is_enabled(),
    };
}

int file_run_alone(struct mapped_file *file, binary_job job, void *context, struct strbuf *reply)
{
    return run_reading(&(struct reading){file, job, context}, file, true, reply);
}
