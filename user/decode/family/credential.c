/* User and group ids. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row credential_rows[] = {
    {"getuid", CLASS_CREDS | CLASS_PURE},
    {"geteuid", CLASS_CREDS | CLASS_PURE},
    {"getgid", CLASS_CREDS | CLASS_PURE},
    {"getegid", CLASS_CREDS | CLASS_PURE},
    {"setuid", CLASS_CREDS, {&type_uid}},
    {"setgid", CLASS_CREDS, {&type_uid}},
    {"getgroups",
     CLASS_CREDS,
     {&type_int, ARRAY_OF(AT_EXIT, &type_uid, RESULT, .capacity = INT_ARG(0))}},
    {},
};
