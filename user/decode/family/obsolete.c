/* Calls that the kernel has dropped or never had. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row obsolete_rows[] = {
    {},
};
