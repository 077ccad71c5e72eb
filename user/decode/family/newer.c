/* Calls newer than strace 6.1, in its style. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row newer_rows[] = {
    {},
};
