/* System V IPC and POSIX message queues. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row ipc_rows[] = {
    {},
};
