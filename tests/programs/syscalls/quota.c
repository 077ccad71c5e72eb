#include <linux/dqblk_xfs.h>
#include <linux/quota.h>
#include <stdint.h>

#include "cases.h"

void run_cases(void)
{
    static const unsigned commands[] = {
        Q_SYNC,       Q_QUOTAON,    Q_QUOTAOFF,      Q_GETFMT,       Q_GETINFO,
        Q_SETINFO,    Q_GETQUOTA,   Q_SETQUOTA,      Q_GETNEXTQUOTA, Q_XQUOTAON,
        Q_XQUOTAOFF,  Q_XGETQUOTA,  Q_XSETQLIM,      Q_XGETQSTAT,    Q_XQUOTARM,
        Q_XQUOTASYNC, Q_XGETQSTATV, Q_XGETNEXTQUOTA, 0x77,
    };
    uint64_t memory[32] = {};

    patterned(memory, sizeof(memory) - 1, 1);
    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
        FAKE(0, quotactl, QCMD(commands[i], USRQUOTA), "/dev/disk", QFMT_VFS_V0, memory);
        FAKE(0, quotactl_fd, 9, QCMD(commands[i], PRJQUOTA), -1, memory);
        FAKE(-1, quotactl, QCMD(commands[i], 9), NULL, 77, BAD);
    }
    for (size_t i = 0; i < sizeof(memory) / sizeof(memory[0]); i++)
        memory[i] = UINT64_MAX;
    for (size_t i = 2; i < sizeof(commands) / sizeof(commands[0]); i++)
        FAKE(0, quotactl_fd, 9, QCMD(commands[i], GRPQUOTA), 0, memory);
}
