#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cases.h"

static char text[100], space[100];

static void write_vectors(int fd)
{
    struct iovec pieces[] = {{"one", 3}, {NULL, 0}, {text, 0}, {text, 100}, {text, 2}};
    struct iovec hostile[] = {
        {BAD, 1}, {NULL, 1}, {at_edge("edge", 4), 5}, {text, -1UL}, {text, 1}};
    struct iovec many[40];

    for (size_t i = 0; i < 40; i++)
        many[i] = (struct iovec){text + i, 1};
    CALL(writev, fd, pieces, 5);
    CALL(writev, fd, many, 40);
    CALL(writev, fd, pieces, 0);
    CALL(writev, -1, hostile, 5);
    CALL(writev, -1, at_edge(pieces, 2 * sizeof(*pieces)), 3);
    CALL(writev, -1, NULL, 1);
    CALL(writev, -1, BAD, 0);
    CALL(writev, -1, BAD, 1);
    CALL(writev, -1, pieces, -1L);
    CALL(pwritev, fd, pieces, 1, 200, 0);
    CALL(pwritev, fd, pieces, 1, -1L, 7);
    CALL(pwritev2, fd, pieces, 1, -1L, 0, RWF_APPEND | RWF_DSYNC);
    CALL(pwritev2, -1, pieces, 1, 1L << 40, 7, -1L);
    CALL(pwritev2, -1, NULL, 0, 0, 0, 0x1000);
}

static void read_vectors(int fd)
{
    struct iovec pieces[] = {{space, 2}, {NULL, 0}, {space + 2, 60}, {space + 62, 10}, {BAD, 0}};

    CALL(lseek, fd, 0, SEEK_SET);
    CALL(readv, fd, pieces, 5);
    CALL(readv, fd, pieces, 0);
    CALL(readv, -1, pieces, 5);
    CALL(readv, fd, BAD, 1);
    CALL(readv, fd, NULL, 1);
    FAKE(4, readv, 99, pieces, 5);
    FAKE(4, readv, 99, at_edge(pieces, sizeof(*pieces)), 2);
    FAKE(1, readv, 99, (&(struct iovec){BAD, 1}), 1);
    CALL(preadv, fd, pieces, 4, 200, 0);
    CALL(preadv, fd, pieces, 4, 5000, 0);
    CALL(preadv, fd, pieces, 4, -2L, 0);
    CALL(preadv2, fd, pieces, 1, 1, 0, 0);
    CALL(preadv2, -1, pieces, 1, -1L, -1L, HIGH_BITS | RWF_NOWAIT);
}

static void move_data(int fd)
{
    int copy = (int)CALL(creat, "copy", 0600);
    struct iovec piece = {text, 40};
    long from = 1, to = 2, negative = -3;
    int first[2], second[2];

    CALL(sendfile, copy, fd, NULL, 3);
    CALL(sendfile, copy, fd, &from, 10);
    CALL(sendfile, copy, fd, &from, 0);
    CALL(sendfile, -1, -2, &negative, -1L);
    CALL(sendfile, copy, fd, BAD, 1);
    FAKE(5, sendfile, copy, fd, &from, 5);
    CALL(copy_file_range, fd, &from, copy, &to, 5, 0);
    CALL(copy_file_range, -1, NULL, -2, BAD, -1L, -1L);
    CALL(copy_file_range, -1, &negative, -2, at_edge(&to, 7), 1, 1);
    CALL(pipe, first);
    CALL(pipe, second);
    CALL(splice, fd, &from, first[1], NULL, 8, SPLICE_F_MOVE | SPLICE_F_MORE);
    CALL(splice, first[0], NULL, copy, &to, 2, 0);
    CALL(splice, -1, BAD, -2, &negative, -1L, -1L);
    CALL(tee, first[0], second[1], 4, SPLICE_F_NONBLOCK);
    CALL(tee, -1, -2, -1L, 0x10);
    CALL(vmsplice, first[1], &piece, 1, 0);
    CALL(vmsplice, -1, BAD, -1L, -1L);
}

void run_cases(void)
{
    int fd = (int)CALL(open, "file", O_RDWR | O_CREAT, 0600);

    patterned(text, sizeof(text), '0');
    write_vectors(fd);
    read_vectors(fd);
    move_data(fd);
}
