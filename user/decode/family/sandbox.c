/* seccomp, Landlock and namespaces. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row sandbox_rows[] = {
    {},
};
