/* What the events cost that a BPF program cannot time, measured in sonde's own process. */
#pragma once

#include <stdint.h>

enum cost_unit {
    COST_TRAP,      /* a uprobe on an instruction that the kernel emulates */
    COST_STEP,      /* a uprobe on one that it single-steps */
    COST_SYSCALL,   /* the two tracepoints of a system call */
    COST_INTERRUPT, /* the interrupt that takes a sample */
    COST_UNIT_COUNT,
};

/* Before any syscall tracepoint is attached, since COST_SYSCALL is the difference from then. */
void unit_cost_time_plain_syscall(void);

/*
 * The time that one event adds to its thread, or 0 if it cannot be measured. The first call for a
 * unit takes a few milliseconds. COST_SYSCALL needs the probes to be attached.
 */
uint64_t unit_cost_ns(enum cost_unit unit);
