/* The kernel gives every process of our word size the same vDSO, so ours stands for theirs. */
#pragma once

#include "elf/binary.h"

#define VDSO_NAME "[vdso]"

/* Returns a descriptor of a copy, or a negative errno. */
int vdso_copy(void);
int vdso_open(struct binary **binary);
