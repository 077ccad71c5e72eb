#include <linux/capability.h>

#include "cases.h"

static void ids(void)
{
    unsigned list[40] = {0, 1000, -1, -2};

    CALL(getuid);
    CALL(geteuid);
    CALL(getgid);
    CALL(getegid);
    CALL(setuid, -1);
    CALL(setgid, HIGH_BITS | 5);
    CALL(setreuid, -1, -2);
    CALL(setregid, 0, -1);
    CALL(setresuid, 1, -1, 65535);
    CALL(setresgid, -1, 2, 3);
    CALL(setfsuid, -1);
    CALL(setfsgid, 7);
    FAKE(0, getresuid, list, list + 1, list + 2);
    FAKE(0, getresgid, list + 1, list + 2, list + 3);
    CALL(getresuid, NULL, BAD, list);
    CALL(setgroups, 0, list);
    CALL(setgroups, 4, list);
    CALL(setgroups, 40, list);
    CALL(setgroups, 3, at_edge(list, 8));
    CALL(setgroups, -1, list);
    CALL(setgroups, 65537, list);
    CALL(getgroups, 0, NULL);
    CALL(getgroups, 40, list);
    CALL(getgroups, -1, list);
    FAKE(4, getgroups, 0, NULL);
    FAKE(4, getgroups, 40, list);
}

static void capabilities(void)
{
    static const unsigned versions[] = {_LINUX_CAPABILITY_VERSION_1, _LINUX_CAPABILITY_VERSION_2,
                                        _LINUX_CAPABILITY_VERSION_3, 0, 5};
    struct __user_cap_data_struct data[2] = {{-1U, 0, 3}, {-1U, 1, 0}};
    struct __user_cap_header_struct header = {.pid = 2};

    for (size_t i = 0; i < sizeof(versions) / sizeof(versions[0]); i++) {
        header.version = versions[i];
        FAKE(0, capget, &header, data);
        FAKE(0, capset, &header, data);
        FAKE(0, capset, &header, at_edge(data, sizeof(data[0])));
    }
    CALL(capget, &header, NULL);
    CALL(capset, &header, (&(unsigned[6]){0, 0, 0, 1U << 31}));
    CALL(capget, &header, data);
    CALL(capget, &header, BAD);
    CALL(capget, NULL, data);
    CALL(capset, BAD, data);
}

void run_cases(void)
{
    ids();
    capabilities();
}
