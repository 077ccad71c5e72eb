/* Compiles the syscall table into the steps that BPF follows. */
#pragma once

#include "decode/selection.h"

struct plan_set {
    struct capture_plan plans[SYSCALL_SLOTS];
    struct capture_step steps[CAPTURE_STEPS];
    uint32_t step_count;
    struct variant_key variant_keys[CAPTURE_VARIANTS];
    struct capture_plan variants[CAPTURE_VARIANTS];
    uint32_t variant_count;
};

/* Only the traced calls get steps, and only for what their style shows. Free it with free(). */
struct plan_set *plan_compile(const struct selection *selection);

/* The plan that BPF picks for these arguments. */
const struct capture_plan *plan_for(const struct plan_set *set, uint32_t slot, const __u64 *args);
