/* ptrace and other calls on another process. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row ptrace_rows[] = {
    {},
};
