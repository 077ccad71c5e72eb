#include "record/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "record/check.h"

#define PERF_MAGIC "PERFILE2"
#define READ_BYTES (128 << 10)
#define RECORDS_PER_FLUSH 4096
#define CONGESTION_WAIT_US 10000

static int cannot_read(const char *path)
{
    return log_error(errno, "cannot read %s: %m; give the path of a recording that you can read",
                     path);
}

static int refuse_content(const struct recording_reader *reader)
{
    switch (reader->header.content) {
    case RECORDING_PROFILE:
        return log_error(EINVAL, "%s holds a profile; read it with `sonde report`", reader->path);
    case RECORDING_SYSCALLS:
        return log_error(EINVAL, "%s holds a syscall trace; read it with `sonde strace --replay`",
                         reader->path);
    default:
        return log_error(EINVAL, "%s holds a kind of recording that only a newer sonde reads",
                         reader->path);
    }
}

static int read_header(struct recording_reader *reader)
{
    struct recording_header *header = &reader->header;
    const char *path = reader->path;
    size_t size = fread(header, 1, sizeof(*header), reader->file);

    if (ferror(reader->file))
        return cannot_read(path);
    if (size == 0)
        return log_error(ENODATA, "%s is empty; record again", path);
    if (memcmp(header->magic, PERF_MAGIC, sizeof(header->magic)) == 0)
        return log_error(EINVAL, "%s is a perf.data file; read it with `perf report`", path);
    if (memcmp(header->magic, RECORDING_MAGIC, LESSER(size, sizeof(header->magic))) != 0)
        return log_error(EINVAL, "%s is not a sonde recording; give a file that sonde wrote", path);
    if (size < sizeof(*header))
        return log_error(ENODATA, "%s is cut short before its first record; record again", path);
    if (header->version > RECORDING_VERSION)
        return log_error(ENOTSUP,
                         "%s has format version %u, and this sonde reads up to %d; use a newer one",
                         path, header->version, RECORDING_VERSION);
    if (header->version == 0 || header->architecture[sizeof(header->architecture) - 1])
        return log_error(EBADMSG, "%s has a damaged header; record again", path);
    return 0;
}

int recording_open(struct recording_reader *reader, const char *path,
                   enum recording_content content)
{
    bool is_stdin = strcmp(path, "-") == 0;

    *reader = (struct recording_reader){.path = is_stdin ? "standard input" : path};
    reader->file = is_stdin ? stdin : fopen(path, "re");
    if (!reader->file)
        return cannot_read(path);
    /* One recording is read at a time. The default buffer would cost a read for every few records.
     */
    static char buffer[READ_BYTES];
    setvbuf(reader->file, buffer, _IOFBF, sizeof(buffer));

    int error = read_header(reader);
    if (!error && reader->header.content != content)
        error = refuse_content(reader);
    if (error)
        recording_close(reader);
    return error;
}

static enum recording_state read_record(FILE *file, struct record_header *record)
{
    if (fread_unlocked(record, sizeof(*record), 1, file) != 1)
        return RECORDING_CUT;
    if (record->size < sizeof(*record) || record->size > RECORDING_MAX_RECORD_SIZE)
        return RECORDING_DAMAGED;

    size_t rest = record->size - sizeof(*record);
    if (fread_unlocked(record + 1, 1, rest, file) != rest)
        return RECORDING_CUT;
    return record_check(record, record->size) ? RECORDING_WHOLE : RECORDING_DAMAGED;
}

static int flush(struct record_sink *sink)
{
    int error = sink_step(sink, flush);

    /* A file can wait for a slow reader, where a ring cannot. */
    while (!error && sink_step(sink, congested))
        error = usleep(CONGESTION_WAIT_US) < 0 ? 0 : sink_step(sink, flush);
    return error;
}

static int feed(struct recording_reader *reader, struct record_sink *sink, uint64_t *offset)
{
    AUTO_FREE struct record_header *record = alloc_resize(NULL, RECORDING_MAX_RECORD_SIZE, 1);

    for (uint64_t count = 1;; count++) {
        reader->state = read_record(reader->file, record);
        if (reader->state != RECORDING_WHOLE)
            return ferror(reader->file) ? cannot_read(reader->path) : 0;
        if (record->kind == RECORD_END)
            break;

        int error = sink->accept(sink, record);
        if (!error && count % RECORDS_PER_FLUSH == 0)
            error = flush(sink);
        if (error)
            return error;
        *offset += record->size;
    }

    /* Two recordings joined with cat must not pass for the first alone. */
    *offset += record->size;
    if (fgetc(reader->file) != EOF)
        reader->state = RECORDING_DAMAGED;
    return 0;
}

int recording_replay(struct recording_reader *reader, struct record_sink *sink)
{
    uint64_t offset = sizeof(reader->header);
    int error = sink->start ? sink->start(sink) : 0;

    error = error ?: feed(reader, sink, &offset) ?: flush(sink);
    if (error)
        return error;
    if (reader->state != RECORDING_WHOLE)
        log_warning("%s is %s at byte %" PRIu64 "; this is only what it holds up to there",
                    reader->path, reader->state == RECORDING_CUT ? "cut short" : "damaged", offset);
    return sink->finish ? sink->finish(sink) : 0;
}

void recording_close(struct recording_reader *reader)
{
    if (reader->file && reader->file != stdin)
        fclose(reader->file);
    reader->file = NULL;
}

int recording_require_native(const struct recording_reader *reader)
{
    const char *ours = (const char *)getauxval(AT_PLATFORM);

    if (strcmp(reader->header.architecture, ours) == 0)
        return 0;
    return log_error(ENOEXEC,
                     "%s was recorded on %s, and this sonde knows the calls of %s; replay it there",
                     reader->path, reader->header.architecture, ours);
}
