/* Scheduling and priorities. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row sched_rows[] = {
    {},
};
