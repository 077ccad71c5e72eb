/* epoll. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row epoll_rows[] = {
    {},
};
