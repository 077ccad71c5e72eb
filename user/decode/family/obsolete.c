/* Calls that the kernel has dropped or never had. */
#include "decode/families.h"
#include "decode/scalars.h"

#define THREE_NUMBERS &type_hex, &type_hex, &type_hex
#define FIVE_NUMBERS THREE_NUMBERS, &type_hex, &type_hex

const struct syscall_row obsolete_rows[] = {
    {"uselib", CLASS_FILE, {&type_path}},
    {"lookup_dcookie", 0, {&type_u64, BYTES(AT_EXIT, RESULT), &type_unsigned}},
    {"_sysctl", 0, {&type_address}},
    {"create_module", 0, {&type_hex, &type_hex}},
    {"get_kernel_syms", 0, {&type_hex}},
    {"query_module", 0, {FIVE_NUMBERS}},
    {"nfsservctl", 0, {THREE_NUMBERS}},
    {"getpmsg", CLASS_NETWORK, {FIVE_NUMBERS}},
    {"putpmsg", CLASS_NETWORK, {FIVE_NUMBERS}},
    {"afs_syscall", 0, {FIVE_NUMBERS}},
    {"tuxcall", 0, {THREE_NUMBERS}},
    {"security", 0, {THREE_NUMBERS}},
    {"vserver", 0, {FIVE_NUMBERS}},
    {"epoll_ctl_old", 0, {THREE_NUMBERS, &type_hex}},
    {"epoll_wait_old", 0, {THREE_NUMBERS, &type_hex}},
    {},
};
