#include "probe/iterator.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/cleanup.h"

#define READ_SIZE 65536

int iterator_run(const struct bpf_link *link, struct strbuf *written)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));

    if (fd < 0)
        return fd;
    for (;;) {
        ssize_t got = read(fd, strbuf_reserve(written, READ_SIZE), READ_SIZE);

        if (got == 0)
            return 0;
        if (got > 0)
            written->length += got;
        else if (errno != EAGAIN) /* a long stretch of tasks with nothing to write */
            return -errno;
    }
}
