#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#include "cases.h"

#define ST_VALID 0x20

static void fake_status(void)
{
    static const long kinds[] = {
        0,
        1,
        -1,
        EXT4_SUPER_MAGIC,
        BTRFS_SUPER_MAGIC,
        XFS_SUPER_MAGIC,
        PROC_SUPER_MAGIC,
        OVERLAYFS_SUPER_MAGIC,
        CGROUP2_SUPER_MAGIC,
        FUSE_SUPER_MAGIC,
        NFS_SUPER_MAGIC,
        0x19800202,
        0x2fc12fc1,
        0x65735543,
    };
    struct statfs status;

    patterned(&status, sizeof(status), 0x80);
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        status.f_type = kinds[i];
        status.f_flags = ST_VALID | 1 << i;
        FAKE(0, statfs, "/", AT_EDGE(status));
    }
    status.f_flags = -1;
    FAKE(0, fstatfs, HIGH_BITS | 3, &status);
    status.f_flags = 1;
    FAKE(0, fstatfs, 3, &status);
    FAKE(0, fstatfs, 3, at_edge(&status, sizeof(status) - 1));
    FAKE(0, fstatfs, 3, memset(&status, 0, sizeof(status)));
}

void run_cases(void)
{
    struct statfs status;
    char name[64] = "a file system with a name past the limit";
    long usage[4];

    numbers_vary();
    CALL(statfs, ".", &status);
    CALL(statfs, "missing", &status);
    CALL(statfs, BAD, NULL);
    CALL(fstatfs, -1, BAD);
    fake_status();

    FAKE(0, ustat, 0x801, patterned(usage, sizeof(usage), 0x80));
    FAKE(0, ustat, -1L, BAD);
    FAKE(-22, ustat, 0, usage);
    FAKE(3, sysfs, 1, name);
    FAKE(0, sysfs, 2, 3, name);
    FAKE(-22, sysfs, 2, -1L, BAD);
    FAKE(30, sysfs, 3);
    FAKE(-22, sysfs, -1L, -2L, -3L);
}
