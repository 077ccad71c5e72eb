#include <asm/ldt.h>
#include <asm/prctl.h>
#include <errno.h>

#include "cases.h"

static void options(int first, int last)
{
    static long values[] = {0, 0x602e7, -1, 1L << 40};

    for (int option = first; option <= last; option++) {
        for (int i = 0; i < 4; i++)
            FAKE(i, arch_prctl, option, &values[i]);
        FAKE(-EINVAL, arch_prctl, HIGH_BITS | option, 0);
    }
}

static void segments(void)
{
    struct user_desc segment = {-1, 0x1000, 0xfffff, 1, 2, 0, 1, 0, 1};

    FAKE(0, modify_ldt, 1, &segment, sizeof(segment));
    FAKE(16, modify_ldt, 0, &segment, 8);
    FAKE(0x100000000 - EINVAL, modify_ldt, -1, BAD, sizeof(segment));
    FAKE(0, set_thread_area, &segment);
    FAKE(-ENOSYS, set_thread_area, &(struct user_desc){});
    FAKE(-ENOSYS, set_thread_area, BAD);
    FAKE(0, get_thread_area, patterned(&segment, sizeof(segment), 0x81));
    FAKE(-ENOSYS, get_thread_area, &segment);
    FAKE(-ENOSYS, get_thread_area, BAD);
}

void run_cases(void)
{
    options(ARCH_SET_GS, ARCH_GET_GS + 1);
    options(ARCH_GET_CPUID, ARCH_SET_CPUID);
    options(ARCH_GET_XCOMP_SUPP, ARCH_REQ_XCOMP_GUEST_PERM);
    options(ARCH_MAP_VDSO_X32, ARCH_MAP_VDSO_64);
    for (int feature = 0; feature < 21; feature++)
        FAKE(0, arch_prctl, ARCH_REQ_XCOMP_PERM, feature);
    segments();
    FAKE(-EPERM, iopl, HIGH_BITS | 3);
    FAKE(-EPERM, iopl, -1);
    FAKE(-EPERM, ioperm, 0x378, 3, 1);
    FAKE(-EPERM, ioperm, -1L, -1L, -1L);
}
