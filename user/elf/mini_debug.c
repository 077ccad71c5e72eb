#include "elf/mini_debug.h"

#include <errno.h>
#include <lzma.h>
#include <sys/mman.h>

#include "elf/section.h"

#define MAX_UNPACKED_BYTES (256U << 20)
/* xz -9 needs 65 MB. */
#define MAX_DECODER_BYTES (128U << 20)

static int unpack(const struct strbuf *packed, int fd)
{
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
    uint8_t block[1 << 16];

    stream.next_in = (const uint8_t *)packed->data;
    stream.avail_in = packed->length;
    while (result == LZMA_OK) {
        stream.next_out = block;
        stream.avail_out = sizeof(block);
        result = lzma_code(&stream, LZMA_FINISH);

        ssize_t size = stream.next_out - block;
        if (stream.total_out > MAX_UNPACKED_BYTES || write(fd, block, size) != size)
            return -E2BIG;
    }
    return result == LZMA_STREAM_END ? 0 : -EBADMSG;
}

int mini_debug_open(const struct binary *binary, struct binary **mini)
{
    CLEANUP(strbuf_free) struct strbuf packed = {};
    int error = section_read(binary, ".gnu_debugdata", MAX_UNPACKED_BYTES, &packed);

    if (error)
        return error;

    AUTO_CLOSE int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    return unpack(&packed, fd) ?: binary_from_fd(TAKE_FD(fd), mini);
}
