/* Socket options. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row sockopt_rows[] = {
    {},
};
