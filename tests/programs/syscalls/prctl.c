#include <errno.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <stdbool.h>

#include "cases.h"

#define LAST_OPTION 64

/* The bits of these options, which only ARM has, are not named. */
static bool has_unnamed_bits(int option)
{
    return option == PR_SET_TAGGED_ADDR_CTRL || option == PR_GET_TAGGED_ADDR_CTRL;
}

static bool is_vector_length(int option)
{
    return option == PR_SVE_SET_VL || option == PR_SVE_GET_VL || option == PR_SME_SET_VL ||
           option == PR_SME_GET_VL;
}

static void every_option(void)
{
    for (int option = 0; option <= LAST_OPTION + 1; option++) {
        if (has_unnamed_bits(option))
            continue;
        FAKE(0, prctl, option, 0, 0, 0, 0);
        FAKE(1, prctl, option, 1, 2, 3, 4);
        /* After an unknown kind of speculation, strace repeats an earlier call's note. */
        if (!is_vector_length(option))
            FAKE(option == PR_GET_SPECULATION_CTRL ? -ENODEV : 0x7fffffff, prctl,
                 HIGH_BITS | option, -2L, -3L, -4L, -5L);
    }
    FAKE(-EINVAL, prctl, PR_GET_TAGGED_ADDR_CTRL, 0, 1, 2, 3);
    expect_line("prctl(PR_SET_TAGGED_ADDR_CTRL, 0x1, 0, 0, 0) = 0");
    FAKE(0, prctl, PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE);
}

static void every_value(int option, int count)
{
    for (int value = 0; value < count; value++)
        FAKE(value, prctl, option, value, value, value, 0);
}

static void pointers(void)
{
    static const int getters[] = {PR_GET_PDEATHSIG,       PR_GET_UNALIGN,    PR_GET_FPEMU,
                                  PR_GET_FPEXC,           PR_GET_ENDIAN,     PR_GET_TSC,
                                  PR_GET_CHILD_SUBREAPER, PR_GET_TID_ADDRESS};
    static long values[] = {0, 2, -1};
    char name[16];

    for (size_t i = 0; i < sizeof(getters) / sizeof(getters[0]); i++)
        for (int j = 0; j < 3; j++)
            FAKE(0, prctl, getters[i], &values[j]);
    CALL(prctl, PR_SET_NAME, "short");
    CALL(prctl, PR_GET_NAME, name);
    CALL(prctl, PR_SET_NAME, "fifteen letters");
    CALL(prctl, PR_SET_NAME, "more than sixteen letters");
    CALL(prctl, PR_GET_NAME, name);
    CALL(prctl, PR_GET_NAME, BAD);
    FAKE(0, prctl, PR_SET_VMA, PR_SET_VMA_ANON_NAME, BAD, 4096,
         "a name for an anonymous mapping, long");
    FAKE(0, prctl, PR_SET_VMA, PR_SET_VMA_ANON_NAME, 0, -1L, NULL);
    FAKE(0, prctl, PR_SET_VMA, 1, 2, 3, 4);
    FAKE(0, prctl, PR_SCHED_CORE, PR_SCHED_CORE_GET, 2, 0, &values[1]);
    FAKE(-EINVAL, prctl, PR_SCHED_CORE, PR_SCHED_CORE_GET, 2, 0, &values[1]);
    FAKE(0, prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (&(struct sock_fprog){2, BAD}));
    FAKE(0, prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, BAD);
}

void run_cases(void)
{
    every_option();
    every_value(PR_SET_DUMPABLE, 4);
    every_value(PR_GET_DUMPABLE, 4);
    every_value(PR_SET_TSC, 3);
    every_value(PR_CAPBSET_READ, 42);
    every_value(PR_MCE_KILL, 3);
    every_value(PR_MCE_KILL_GET, 4);
    every_value(PR_SET_MM, 17);
    every_value(PR_CAP_AMBIENT, 6);
    every_value(PR_GET_SPECULATION_CTRL, 3);
    every_value(PR_SET_SPECULATION_CTRL, 5);
    every_value(PR_SCHED_CORE, 5);
    FAKE(0, prctl, PR_SET_PTRACER, 7);
    FAKE(0, prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pointers();
}
