/* Mounts, swap and quotas. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row mount_rows[] = {
    {},
};
