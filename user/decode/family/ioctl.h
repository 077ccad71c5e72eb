/* The requests that ioctl decodes, a file for each kind of device. */
#pragma once

#include "decode/scalars.h"

/* A request, and the type of its argument if it has one. */
/* clang-format off */
#define IOCTL(request, ...) NAMED_IOCTL(#request, request, __VA_ARGS__)
#define NAMED_IOCTL(name, request, ...) {(uint32_t)(request), 0, {name, 0, {&type_fd, &type_command, __VA_ARGS__}}}
/* clang-format on */

/* An argument that points to one value, laid out the same for a 32-bit caller. */
#define GETS(type) OUT(type, .portable = true)
#define SETS(type) IN(type, .portable = true)

extern const struct syscall_variant device_ioctls[];
extern const struct syscall_variant file_ioctls[];
extern const struct syscall_variant socket_ioctls[];
extern const struct syscall_variant terminal_ioctls[];
