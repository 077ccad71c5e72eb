#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>

#include "cases.h"

static void seccomp_calls(void)
{
    static const unsigned actions[] = {
        SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_TRAP,
        SECCOMP_RET_ERRNO,        SECCOMP_RET_USER_NOTIF,  SECCOMP_RET_TRACE,
        SECCOMP_RET_LOG,          SECCOMP_RET_ALLOW,       5};
    struct sock_fprog program = {4, BAD};
    struct seccomp_notif_sizes sizes = {80, 24, 64};

    for (int operation = -1; operation < 5; operation++)
        FAKE(-22, seccomp, operation, -1, BAD);
    FAKE(0, seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL);
    FAKE(0, seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
    for (size_t i = 0; i < sizeof(actions) / sizeof(actions[0]); i++)
        FAKE(0, seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &actions[i]);
    FAKE(0, seccomp, SECCOMP_GET_NOTIF_SIZES, 0, &sizes);
}

static void landlock_calls(void)
{
    unsigned long ruleset[] = {-1UL, 3};
    struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE, 4};

    for (int size = 4; size <= 16; size += 4)
        FAKE(3, landlock_create_ruleset, ruleset, size, 0);
    FAKE(6, landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    FAKE(-22, landlock_create_ruleset, ruleset, 8, LANDLOCK_CREATE_RULESET_VERSION);
    FAKE(-22, landlock_create_ruleset, BAD, -1L, 2);
    FAKE(0, landlock_add_rule, 3, LANDLOCK_RULE_PATH_BENEATH, AT_EDGE(rule), 0);
    FAKE(-22, landlock_add_rule, -1, 9, &rule, -1);
    FAKE(0, landlock_restrict_self, 3, HIGH_BITS | 1);
}

void run_cases(void)
{
    CALL(unshare, 0);
    FAKE(-22, unshare, -1L);
    FAKE(-22, unshare, 1);
    CALL(setns, -1, 0);
    CALL(setns, -1, -1);
    seccomp_calls();
    landlock_calls();
}
