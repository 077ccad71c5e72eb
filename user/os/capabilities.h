/* Giving up capabilities. Each thread has its own, so do it before there is a second. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#define CAPABILITY_BIT(capability) (1ULL << (capability))

/* Only an exec by root can bring the others back, and under no_new_privs not even that. */
int capabilities_keep(uint64_t bits);
