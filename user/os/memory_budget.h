/*
 * For a process that stays on for months, and must be small and cheap rather than thorough: how its
 * memory is shared out. There is one for the process. Without it, each part keeps its own default.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is none. */
struct memory_budget {
    size_t total;
    size_t ring;    /* the sampler's, a power of two */
    size_t backlog; /* what is taken out of a ring during a job */
    size_t pool;    /* the kernel's unwind tables, for each probe */
    size_t tables;  /* all files' symbols and unwind tables */
    size_t reply;   /* of one job, and so one file's symbols or unwind table */
    size_t lines;   /* all files' remembered source lines */
    size_t jit_map; /* how much of one is read */
    size_t window;  /* the sums of the open window */
    size_t kernel;  /* an estimate of all maps and perf buffers */
};

extern struct memory_budget memory_budget;

static inline bool memory_is_budgeted(void)
{
    return memory_budget.total != 0;
}

/*
 * Before any probe is loaded. `total` is 0 for the default, and `stack_probes` counts the probes
 * that take stacks. Logs if it is too little.
 */
int memory_budget_set(size_t total, uint64_t frequency, unsigned stack_probes);

/* What a job may allocate, beside all that this process has now and the reply that it will take. */
size_t memory_budget_for_job(void);
