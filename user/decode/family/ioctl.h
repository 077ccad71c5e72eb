/* The requests that ioctl decodes, a file for each kind of device. */
#pragma once

#include "decode/scalars.h"

/* A request, and the type of its argument if it has one. */
/* clang-format off */
#define IOCTL(request, ...) {(uint32_t)(request), 0, {#request, 0, {&type_fd, &type_command, __VA_ARGS__}}}
/* clang-format on */

extern const struct syscall_variant file_ioctls[];
extern const struct syscall_variant socket_ioctls[];
extern const struct syscall_variant terminal_ioctls[];
