/* Compresses runs of whole records. The blocks of a recording continue one Zstandard stream. */
#pragma once

#include <stdbool.h>

#include "base/strbuf.h"
#include "record/format.h"

/* All zeroes is the start of a stream, here and below. */
struct block_packer {
    struct ZSTD_CCtx_s *stream;
};

struct block_unpacker {
    struct ZSTD_DCtx_s *stream;
    struct strbuf records; /* of the latest block */
};

/* Appends a block that holds the records, of which there are at most BLOCK_MAX_PLAIN_SIZE bytes. */
void block_pack(struct block_packer *packer, const struct strbuf *records, struct strbuf *out);
void block_packer_free(struct block_packer *packer);

/* Takes a block that passed record_check(). False if it is damaged. Its records are unchecked. */
bool block_unpack(struct block_unpacker *unpacker, const struct block_record *block);
void block_unpacker_free(struct block_unpacker *unpacker);
