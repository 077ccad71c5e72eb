#pragma once

#include "decode/scalars.h"

#define SIGNAL_COUNT 64

extern const struct type type_signal;
extern const struct type type_sigset;  /* the kernel's, of 8 bytes */
extern const struct type type_siginfo; /* as much of one as the kernel fills */

/* "SIGINT" or "SIGRT_2"; for anything else the number, valid until the next such call. */
const char *signal_name(int signal);
