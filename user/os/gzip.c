#include "os/gzip.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"

#define MAGIC "\x1f\x8b"
#define WINDOW_BITS_WITH_GZIP_HEADER (MAX_WBITS + 16)
#define PIECE_SIZE 65536

struct unpacker {
    z_stream stream;
    FILE *packed;
    struct strbuf piece;
    uint64_t packed_size, plain_size;
    bool is_between_members; /* gzip files may be joined with cat */
    int error;
};

bool gzip_starts(const struct strbuf *head)
{
    return head->length >= strlen(MAGIC) && memcmp(head->data, MAGIC, strlen(MAGIC)) == 0;
}

static void offer_piece(struct unpacker *unpacker, size_t size)
{
    unpacker->stream.next_in = (Bytef *)unpacker->piece.data;
    unpacker->stream.avail_in = size;
    unpacker->packed_size += size;
}

/* Returns false at the end, and after a failure. */
static bool unpack_some(struct unpacker *unpacker)
{
    z_stream *stream = &unpacker->stream;

    if (!stream->avail_in)
        offer_piece(unpacker, fread(unpacker->piece.data, 1, PIECE_SIZE, unpacker->packed));
    if (ferror(unpacker->packed))
        unpacker->error = errno;
    if (unpacker->error || (!stream->avail_in && unpacker->is_between_members))
        return false;

    int status = inflate(stream, Z_NO_FLUSH);
    unpacker->is_between_members = status == Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status != Z_OK)
        unpacker->error = status == Z_BUF_ERROR ? ENODATA : EBADMSG;
    return !unpacker->error;
}

static ssize_t read_unpacked(void *cookie, char *bytes, size_t size)
{
    struct unpacker *unpacker = cookie;
    z_stream *stream = &unpacker->stream;
    size_t room = LESSER(size, PIECE_SIZE);

    stream->next_out = (Bytef *)bytes;
    stream->avail_out = room;
    while (stream->avail_out == room && unpack_some(unpacker))
        ;

    size_t got = room - stream->avail_out;
    unpacker->plain_size += got;
    if (unpacker->plain_size >
        GZIP_FREE_BYTES + GZIP_MAX_RATIO * (unpacker->packed_size - stream->avail_in))
        unpacker->error = EFBIG;
    if (!unpacker->error)
        return got;
    errno = unpacker->error;
    return -1;
}

static int close_unpacker(void *cookie)
{
    struct unpacker *unpacker = cookie;

    inflateEnd(&unpacker->stream);
    strbuf_free(&unpacker->piece);
    free(unpacker);
    return 0;
}

FILE *gzip_open(FILE *packed, const struct strbuf *head)
{
    struct unpacker *unpacker = NEW(struct unpacker);
    FILE *plain =
        fopencookie(unpacker, "r", (cookie_io_functions_t){read_unpacked, .close = close_unpacker});

    if (!plain || inflateInit2(&unpacker->stream, WINDOW_BITS_WITH_GZIP_HEADER) != Z_OK)
        alloc_failed();
    unpacker->packed = packed;
    strbuf_add(&unpacker->piece, head->data, head->length);
    strbuf_reserve(&unpacker->piece, PIECE_SIZE);
    offer_piece(unpacker, head->length);
    return plain;
}

void gzip_pack(struct gzip_packer *packer, const struct strbuf *plain, bool is_last,
               struct strbuf *out)
{
    z_stream *stream = &packer->stream;

    if (!stream->state &&
        deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS_WITH_GZIP_HEADER,
                     MAX_MEM_LEVEL - 1, Z_DEFAULT_STRATEGY) != Z_OK)
        alloc_failed();
    stream->next_in = (Bytef *)plain->data;
    stream->avail_in = plain->length;
    do {
        stream->next_out = (Bytef *)strbuf_reserve(out, PIECE_SIZE);
        stream->avail_out = PIECE_SIZE;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        out->length += PIECE_SIZE - stream->avail_out;
    } while (!stream->avail_out);
}

void gzip_packer_free(struct gzip_packer *packer)
{
    deflateEnd(&packer->stream);
}
