/* Each request is faked, on memory that the case fills. */
#include <linux/blkpg.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/nsfs.h>
#include <linux/random.h>
#include <string.h>

#include "cases.h"

static void fixed_sizes(void)
{
    static const unsigned requests[] = {
        FIBMAP,
        FIGETBSZ,
        FIFREEZE,
        FITHAW,
        FITRIM,
        FICLONE,
        FICLONERANGE,
        FS_IOC_GETFLAGS,
        FS_IOC_SETFLAGS,
        FS_IOC32_GETFLAGS,
        FS_IOC32_SETFLAGS,
        FS_IOC_GETVERSION,
        FS_IOC_SETVERSION,
        FS_IOC_FSGETXATTR,
        FS_IOC_FSSETXATTR,
        FS_IOC_GETFSLABEL,
        FS_IOC_SETFSLABEL,
        BLKROSET,
        BLKROGET,
        BLKRRPART,
        BLKGETSIZE,
        BLKFLSBUF,
        BLKRASET,
        BLKRAGET,
        BLKFRASET,
        BLKFRAGET,
        BLKSECTGET,
        BLKSSZGET,
        BLKBSZGET,
        BLKBSZSET,
        BLKGETSIZE64,
        BLKDISCARD,
        BLKIOMIN,
        BLKIOOPT,
        BLKALIGNOFF,
        BLKPBSZGET,
        BLKDISCARDZEROES,
        BLKSECDISCARD,
        BLKROTATIONAL,
        BLKZEROOUT,
        BLKGETDISKSEQ,
        NS_GET_USERNS,
        NS_GET_PARENT,
        NS_GET_NSTYPE,
        NS_GET_OWNER_UID,
        RNDGETENTCNT,
        RNDADDTOENTCNT,
        RNDRESEEDCRNG,
        FS_IOC_ENABLE_VERITY,
        FS_IOC_MEASURE_VERITY,
        FS_IOC_GET_ENCRYPTION_POLICY,
        FS_IOC_GET_ENCRYPTION_POLICY_EX,
        FS_IOC_SET_ENCRYPTION_POLICY,
        FS_IOC_ADD_ENCRYPTION_KEY,
        FS_IOC_REMOVE_ENCRYPTION_KEY,
    };
    long memory[FSLABEL_MAX / sizeof(long)] = {};

    memset(memory, 0xff, 40);
    for (size_t i = 0; i < sizeof(requests) / sizeof(requests[0]); i++) {
        FAKE(0, ioctl, 9, requests[i], memory);
        CALL(ioctl, -1, requests[i], BAD);
    }
    FAKE(0x20000, ioctl, 9, NS_GET_NSTYPE);
    FAKE(0, ioctl, 9, FS_IOC_SETFSLABEL, memset(memory, 'a', sizeof(memory)));
    FAKE(0, ioctl, 9, FS_IOC_SETFSLABEL, at_edge("label", 6));
}

static void extents(void)
{
    long memory[32] = {};
    struct fiemap *map = (struct fiemap *)memory;

    *map = (struct fiemap){1, -1UL, FIEMAP_FLAG_SYNC, 0, 3};
    FAKE(0, ioctl, 9, FS_IOC_FIEMAP, map);
    map->fm_flags = -1U;
    CALL(ioctl, -1, FS_IOC_FIEMAP, map);
    CALL(ioctl, -1, FS_IOC_FIEMAP, BAD);
}

void run_cases(void)
{
    fixed_sizes();
    extents();
    CALL(ioctl, -1, FIDEDUPERANGE, BAD);
    CALL(ioctl, -1, BLKPG, BAD);
    CALL(ioctl, -1, RNDADDENTROPY, BAD);
}
