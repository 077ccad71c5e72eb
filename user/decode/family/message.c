/* Sending and receiving on sockets. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row message_rows[] = {
    {},
};
