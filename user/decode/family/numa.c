/* Memory policy. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row numa_rows[] = {
    {},
};
