/* select. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row select_rows[] = {
    {},
};
