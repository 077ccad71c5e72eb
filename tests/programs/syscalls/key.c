#include <linux/keyctl.h>
#include <sys/uio.h>

#include "cases.h"

void run_cases(void)
{
    struct iovec payload[] = {{"first", 5}, {BAD, 2}};

    FAKE(77, add_key, "user", "name", "secret", 6, KEY_SPEC_THREAD_KEYRING);
    FAKE(-14, add_key, NULL, BAD, BAD, -1L, -99);
    for (int key = -9; key < 2; key++)
        FAKE(77, request_key, "user", "name", "callout", key);
    for (int command = -1; command < 35; command++)
        FAKE(-22, keyctl, command, BAD, 0xbad001, 0xbad002, 0xbad003);
    for (int keyring = -2; keyring < 9; keyring++)
        FAKE(0, keyctl, KEYCTL_SET_REQKEY_KEYRING, keyring);
    FAKE(0, keyctl, KEYCTL_JOIN_SESSION_KEYRING, "session");
    FAKE(0, keyctl, KEYCTL_UPDATE, 77, "secret", 6);
    FAKE(0, keyctl, KEYCTL_CHOWN, 77, -1, 5);
    FAKE(0, keyctl, KEYCTL_SETPERM, 77, -1);
    FAKE(9, keyctl, KEYCTL_DESCRIBE, 77, "user;0;0", 99);
    FAKE(9, keyctl, KEYCTL_DESCRIBE, 77, "user;0;0", 4);
    FAKE(4, keyctl, KEYCTL_GET_SECURITY, 77, "abc", 4);
    FAKE(0, keyctl, KEYCTL_SEARCH, -3, "user", "name", 0);
    FAKE(7, keyctl, KEYCTL_READ, 77, "secret", 99);
    FAKE(7, keyctl, KEYCTL_READ, 77, "secret", 2);
    FAKE(0, keyctl, KEYCTL_INSTANTIATE, 77, "secret", 6, -4);
    FAKE(0, keyctl, KEYCTL_INSTANTIATE_IOV, 77, payload, 2, -4);
    FAKE(0, keyctl, KEYCTL_INSTANTIATE_IOV, 77, payload, 1, -4);
    FAKE(0, keyctl, KEYCTL_REJECT, 77, 30, 13, -4);
    FAKE(6, keyctl, KEYCTL_DH_COMPUTE, BAD, "shared", 6, NULL);
    FAKE(0, keyctl, KEYCTL_PKEY_QUERY, 77, 0, "enc=raw", BAD);
    for (int command = KEYCTL_PKEY_ENCRYPT; command <= KEYCTL_PKEY_VERIFY; command++)
        FAKE(0, keyctl, command, BAD, "enc=raw", BAD, NULL);
    FAKE(0, keyctl, KEYCTL_RESTRICT_KEYRING, 77, "asymmetric", "builtin_trusted");
}
