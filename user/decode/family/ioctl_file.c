/* Ioctls on files. */
#include "decode/family/ioctl.h"

const struct syscall_variant file_ioctls[] = {
    {},
};
