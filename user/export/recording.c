#include "export/recording.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

#define WRITE_SIZE (256 * 1024)

static struct recording_writer *writer_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct recording_writer, sink);
}

static bool compresses(const struct recording_writer *writer)
{
    return writer->content == RECORDING_PROFILE;
}

static int write_header(struct record_sink *sink)
{
    struct recording_writer *writer = writer_of(sink);
    struct recording_header header = {
        .version = compresses(writer) ? RECORDING_VERSION : RECORDING_VERSION_WITHOUT_BLOCKS,
        .content = writer->content,
    };
    /* The kernel's name for what this binary was built for. uname may be set to tell of another. */
    const char *architecture = (const char *)getauxval(AT_PLATFORM);

    strncpy(header.architecture, architecture, sizeof(header.architecture) - 1);
    memcpy(header.magic, RECORDING_MAGIC, sizeof(header.magic));
    return output_open(&writer->output) ?: output_write(&writer->output, &header, sizeof(header));
}

static int write_pending(struct record_sink *sink)
{
    struct recording_writer *writer = writer_of(sink);

    if (!compresses(writer) || !writer->pending.length)
        return output_drain(&writer->output, &writer->pending);

    block_pack(&writer->packer, &writer->pending, &writer->packed);
    writer->pending.length = 0;
    writer->holds_slice = false;
    return output_drain(&writer->output, &writer->packed);
}

static int write_if_due(struct record_sink *sink)
{
    const struct recording_writer *writer = writer_of(sink);

    return !compresses(writer) || writer->holds_slice ? write_pending(sink) : 0;
}

static int add_record(struct record_sink *sink, const struct record_header *record)
{
    struct recording_writer *writer = writer_of(sink);

    if (UNLIKELY(record->size > RECORDING_MAX_RECORD_SIZE))
        return log_error(EMSGSIZE, "a record of %u bytes is too large to save; please report this",
                         record->size);
    strbuf_add(&writer->pending, record, record->size);
    writer->holds_slice |= record->kind == RECORD_SLICE;
    return writer->pending.length >= WRITE_SIZE ? write_pending(sink) : 0;
}

static int mark_as_whole(struct record_sink *sink)
{
    struct record_header end = {.kind = RECORD_END, .size = sizeof(end), .time = clock_now_ns()};

    return write_pending(sink) ?: output_write(&writer_of(sink)->output, &end, sizeof(end));
}

/* The next record overwrites the mark. A pipe cannot go back, so it gets none. */
static int make_readable(struct record_sink *sink)
{
    int fd = writer_of(sink)->output.fd;
    int error = write_pending(sink);
    off_t end = lseek(fd, 0, SEEK_CUR);

    if (error || end < 0)
        return error;
    error = mark_as_whole(sink);
    lseek(fd, end, SEEK_SET);
    return error;
}

static int write_end(struct record_sink *sink)
{
    return mark_as_whole(sink) ?: output_close(&writer_of(sink)->output);
}

void recording_writer_init(struct recording_writer *writer, const char *path,
                           enum recording_content content)
{
    *writer = (struct recording_writer){
        .sink = {.start = write_header,
                 .accept = add_record,
                 .flush = write_if_due,
                 .finish = write_end,
                 .dump = make_readable},
        .output.path = path,
        .content = content,
    };
}

void recording_writer_free(struct recording_writer *writer)
{
    output_close(&writer->output);
    strbuf_free(&writer->pending);
    strbuf_free(&writer->packed);
    block_packer_free(&writer->packer);
}
