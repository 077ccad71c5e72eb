/* What the syscall probe needs around it when it takes stacks. All zeroes is one not in use. */
#pragma once

#include "probe/stack_source.h"

struct bpf_object;

struct syscall_stacks {
    struct stack_source source;
    struct processes *processes; /* which the sink keeps up to date */
    struct bpf_link *remaps;
};

/* After the load, and before the probe can fire. Logs. */
int syscall_stacks_open(struct syscall_stacks *stacks, struct bpf_object *object,
                        const struct target *target);
void syscall_stacks_close(struct syscall_stacks *stacks);

/* Fills in a stack with STACK_COPY_REQUESTED and sends it, unless its thread has run since. */
int syscall_stacks_send_blocked(const struct raw_stack_record *request, struct record_sink *sink);
