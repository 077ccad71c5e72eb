/* The names of this architecture's syscalls. */
#pragma once

#include "sonde/capture_plan.h"

/* By ABI and number; NULL where there is none. */
extern const char *const arch_syscall_names[ABI_COUNT][SYSCALL_NUMBERS];

/* What strace calls each ABI, such as "64 bit". */
extern const char *const arch_abi_names[ABI_COUNT];
