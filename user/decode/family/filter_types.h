#pragma once

#include "decode/scalars.h"

extern const struct constants seccomp_actions;
/* A struct sock_fprog. Its instructions are copied and shown only with -v. */
extern const struct type type_seccomp_program, type_socket_program;
/* One struct sock_filter of a socket's program. */
extern const struct type type_socket_instruction;
