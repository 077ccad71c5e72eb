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

static void sync_files(int fd)
{
    CALL(fsync, fd);
    CALL(fdatasync, HIGH_BITS | fd);
    CALL(syncfs, fd);
    FAKE(0, sync);
    CALL(sync_file_range, fd, 0, 4096, SYNC_FILE_RANGE_WRITE);
    CALL(sync_file_range, -1, -1L, -2L, -1L);
    CALL(sync_file_range, -1, 1, 2, 0);
    CALL(sync_file_range, -1, 1, 2, 8);
}

static void resize(int fd)
{
    CALL(truncate, "file", 50);
    CALL(truncate, BAD, -1L);
    CALL(ftruncate, fd, 60);
    CALL(ftruncate, -1, -1L);
    CALL(fallocate, fd, 0, 0, 100);
    CALL(fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1, 2);
    CALL(fallocate, -1, -1L, -2L, -3L);
    CALL(fallocate, -1, 0x1000, 0, 0);
}

static void advise_and_lock(int fd)
{
    for (int i = -1; i < 8; i++) {
        CALL(fadvise64, fd, -1L, -2L, HIGH_BITS | i);
        CALL(lseek, fd, 1L << 40, i);
    }
    CALL(readahead, fd, 0, 4096);
    CALL(readahead, -1, -1L, -2L);
    CALL(flock, fd, LOCK_EX | LOCK_NB);
    CALL(flock, fd, HIGH_BITS | LOCK_UN);
    CALL(flock, -1, 0);
    FAKE(-22, flock, -1, -1);
    for (int bit = 0; bit < 9; bit++)
        FAKE(0, flock, fd, 1 << bit);
}

void run_cases(void)
{
    int fd = (int)CALL(open, "file", O_RDWR | O_CREAT, 0600);

    read_and_write(fd);
    sync_files(fd);
    resize(fd);
    advise_and_lock(fd);
}
