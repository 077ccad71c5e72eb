#include <fcntl.h>
#include <unistd.h>

#include "cases.h"

static void read_and_write(int fd)
{
    char buffer[100];

    CALL(write, fd, patterned(buffer, sizeof(buffer), 0), sizeof(buffer));
    CALL(write, HIGH_BITS | fd, at_edge("edge", 4), 4);
    CALL(write, -1, at_edge("edge", 4), 5);
    CALL(write, fd, NULL, 0);
    CALL(write, fd, BAD, 0);
    CALL(write, -1, BAD, -1L);
    CALL(pwrite64, fd, "at", 2, -1L);
    CALL(lseek, fd, 0, SEEK_SET);
    CALL(lseek, fd, -5L, 77);
    CALL(read, fd, buffer, 32);
    CALL(read, fd, buffer, sizeof(buffer));
    CALL(read, fd, buffer, sizeof(buffer));
    CALL(pread64, fd, BAD, 1, 0);
    CALL(pread64, fd, buffer, 3, 97);
    FAKE(5, read, 99, at_edge("faked", 5), 5);
    FAKE(-4000, read, 99, buffer, 5);
}

void run_cases(void)
{
    read_and_write((int)CALL(open, "file", O_RDWR | O_CREAT, 0600));
}
