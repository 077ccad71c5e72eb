/* prctl, with a variant for each option. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row prctl_rows[] = {
    {},
};
