/*
 * Where an ordinary probe sees that a call has returned. Unlike a uretprobe it leaves the stack
 * alone, so exceptions, longjmp and coroutines still work.
 */
#pragma once

#include "sites/code_map.h"

struct return_site {
    uint64_t address;
    bool stepped;
    bool shared; /* it can also be reached without making the call */
};

/* The cheapest place in the basic block at a call's return address, if it has any. */
bool return_site_find(const struct code_function *function, uint64_t return_address,
                      bool keeps_result, struct return_site *site);

/*
 * The cheapest place that is passed just when the return instruction at `address` is about to run.
 * `frame_bytes` is how much of the stack is released in between.
 */
bool return_site_before(const struct code_function *function, uint64_t address, bool keeps_result,
                        struct return_site *site, uint32_t *frame_bytes);

/* Whether the C or C++ runtime's function of this name never returns to its caller. */
bool function_never_returns(const char *name);
