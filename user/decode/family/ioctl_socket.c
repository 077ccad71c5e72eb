/* Ioctls on sockets. */
#include "decode/family/ioctl.h"

const struct syscall_variant socket_ioctls[] = {
    {},
};
