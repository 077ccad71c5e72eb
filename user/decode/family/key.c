/* The kernel keyring. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row key_rows[] = {
    {},
};
