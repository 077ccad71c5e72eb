#include "record/block.h"

#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"

#define LEVEL 3
#define WINDOW_LOG 20

static ZSTD_CCtx *new_stream(void)
{
    ZSTD_CCtx *stream = ZSTD_createCCtx();

    if (!stream)
        alloc_failed();
    ZSTD_CCtx_setParameter(stream, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(stream, ZSTD_c_windowLog, WINDOW_LOG);
    return stream;
}

void block_pack(struct block_packer *packer, const struct strbuf *records, struct strbuf *out)
{
    struct block_record block = {{.kind = RECORD_BLOCK}, .plain_size = records->length};
    ZSTD_inBuffer plain = {records->data, records->length};
    size_t start = out->length, unflushed;

    packer->stream = packer->stream ?: new_stream();
    strbuf_add(out, &block, sizeof(block));
    do {
        ZSTD_outBuffer packed = {strbuf_reserve(out, ZSTD_CStreamOutSize()), ZSTD_CStreamOutSize()};

        unflushed = ZSTD_compressStream2(packer->stream, &packed, &plain, ZSTD_e_flush);
        /* With these parameters, nothing else can go wrong. */
        if (ZSTD_isError(unflushed))
            alloc_failed();
        out->length += packed.pos;
    } while (unflushed);

    size_t size = out->length - start;
    block.packed_size = size - sizeof(block);
    block.checksum = crc32(0, (const Bytef *)out->data + start + sizeof(block), block.packed_size);
    block.header.size = RECORD_ALIGN(GREATER(size, records->length / BLOCK_MAX_RATIO + 1));
    strbuf_add_repeated(out, '\0', block.header.size - size);
    memcpy(out->data + start, &block, sizeof(block));
}

void block_packer_free(struct block_packer *packer)
{
    ZSTD_freeCCtx(packer->stream);
    packer->stream = NULL;
}

bool block_unpack(struct block_unpacker *unpacker, const struct block_record *block)
{
    if (crc32(0, block->packed, block->packed_size) != block->checksum)
        return false;
    if (!unpacker->stream) {
        unpacker->stream = ZSTD_createDCtx();
        if (!unpacker->stream)
            alloc_failed();
        ZSTD_DCtx_setParameter(unpacker->stream, ZSTD_d_windowLogMax, BLOCK_MAX_WINDOW_LOG);
    }

    /* The spare byte shows a block that holds more than it says. */
    size_t room = (size_t)block->plain_size + 1;
    unpacker->records.length = 0;

    ZSTD_outBuffer plain = {strbuf_reserve(&unpacker->records, room), room};
    ZSTD_inBuffer packed = {block->packed, block->packed_size};
    if (ZSTD_isError(ZSTD_decompressStream(unpacker->stream, &plain, &packed)) ||
        packed.pos != packed.size || plain.pos != block->plain_size)
        return false;
    unpacker->records.length = plain.pos;
    return true;
}

void block_unpacker_free(struct block_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->stream);
    unpacker->stream = NULL;
    strbuf_free(&unpacker->records);
}
