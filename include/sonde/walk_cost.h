/* What the stack walks in one slot have cost so far. */
#pragma once

#include "sonde/types.h"

struct walk_cost {
    __u64 walks;
    __u64 ns;
};
