#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cases.h"

static void fake_status(void)
{
    static const unsigned modes[] = {0,       0644,    04000,   0010600,    0020600,   0030644,
                                     0041777, 0060000, 0106755, 0x10081a4U, 0xffffffff};
    struct stat status;

    patterned(&status, sizeof(status), 0x80);
    for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
        status.st_mode = modes[i];
        FAKE(0, stat, "file", AT_EDGE(status));
    }
    status.st_uid = status.st_gid = -1;
    status.st_atim = (struct timespec){1500000000, 1234};
    status.st_mtim = (struct timespec){-1, 0};
    status.st_ctim = (struct timespec){0, 999999999};
    FAKE(0, lstat, "file", &status);
    status.st_atim.tv_nsec = 1000000000;
    FAKE(0, fstat, HIGH_BITS | 3, &status);
    FAKE(0, fstat, 3, at_edge(&status, sizeof(status) - 1));
    FAKE(0, newfstatat, 3, "", memset(&status, 0, sizeof(status)), AT_EMPTY_PATH);
}

static void fake_extended_status(void)
{
    struct statx status;

    patterned(&status, sizeof(status), 0x80);
    status.stx_mode = S_IFREG | 0644;
    status.stx_atime = (struct statx_timestamp){1500000000, 1234};
    status.stx_btime = (struct statx_timestamp){0, 0};
    status.stx_ctime = (struct statx_timestamp){-1, 0};
    for (int bit = 0; bit < 16; bit++) {
        status.stx_mask = 1U << bit;
        status.stx_attributes = 1UL << 2 * bit;
        FAKE(0, statx, AT_FDCWD, "file", 1U << bit, 1U << bit, AT_EDGE(status));
    }
    status.stx_mask = status.stx_uid = -1;
    status.stx_attributes = -1UL;
    FAKE(0, statx, 3, "", -1L, -1L, &status);
    FAKE(0, statx, 3, "", 0, STATX_ALL, at_edge(&status, sizeof(status) - 1));
    FAKE(0, statx, 3, "", AT_STATX_SYNC_TYPE, 0, memset(&status, 0, sizeof(status)));
}

void run_cases(void)
{
    struct statx extended;
    struct stat status;

    CALL(creat, "file", 0600);
    numbers_vary();
    CALL(stat, "file", &status);
    numbers_vary();
    CALL(newfstatat, AT_FDCWD, "/dev/null", &status, AT_SYMLINK_NOFOLLOW);
    numbers_vary();
    CALL(statx, AT_FDCWD, "file", AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &extended);
    CALL(stat, "missing", &status);
    CALL(stat, "file", BAD);
    CALL(lstat, BAD, NULL);
    CALL(fstat, -1, &status);
    CALL(newfstatat, -1, "x", &status, -1L);
    CALL(newfstatat, -1, "x", &status, 1);
    CALL(statx, -1, BAD, HIGH_BITS, HIGH_BITS, NULL);
    fake_status();
    fake_extended_status();
}
