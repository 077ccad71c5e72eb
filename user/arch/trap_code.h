/* Machine code on which to measure what a uprobe costs. */
#pragma once

#include <stddef.h>

/* Two functions that take and return nothing, and run at any address. */
struct trap_code {
    const void *bytes;
    size_t size;
    size_t emulated; /* the offset of one whose first instruction the kernel emulates */
    size_t stepped;  /* and of one whose first instruction it single-steps */
};

struct trap_code arch_trap_code(void);
