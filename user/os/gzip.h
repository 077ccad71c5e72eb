/* The gzip format, in both directions. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

#include "base/strbuf.h"

/* Past its first GZIP_FREE_BYTES, a stream may unpack to this many times its size. */
#define GZIP_MAX_RATIO 300
#define GZIP_FREE_BYTES (16 << 20)

bool gzip_starts(const struct strbuf *head);

/*
 * A stream of what `head` and then the rest of `packed` unpack to. A read fails with EBADMSG for
 * damaged data, ENODATA for data cut short and EFBIG past the ratio. Closing leaves `packed` open.
 */
FILE *gzip_open(FILE *packed, const struct strbuf *head);

/* All zeroes is a new one. */
struct gzip_packer {
    z_stream stream;
};

/* Appends the packed form of `plain`, some of which may be held back until the last piece. */
void gzip_pack(struct gzip_packer *packer, const struct strbuf *plain, bool is_last,
               struct strbuf *out);
void gzip_packer_free(struct gzip_packer *packer);
