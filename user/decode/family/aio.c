/* Asynchronous I/O: the old interface and io_uring. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row aio_rows[] = {
    {},
};
