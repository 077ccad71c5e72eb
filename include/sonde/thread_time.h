/* What the scheduler's probe sends beside raw stacks. sym/time_ledger.h turns it into stacks. */
#pragma once

#include "sonde/profile_record.h"

/* In a stack's flags: it has no time yet. Its weight is a ticket, which later records present. */
#define STACK_IS_HELD 0x400

#define TICKET_NONE 0   /* the thread has not run yet */
#define TICKET_PARKED 1 /* it has not run since sonde attached: see probe/parked_stacks.h */

/* In the header's flags of a thread_time_record. */
#define THREAD_TIME_IS_LAST 1

/* Time that the kernel could not add to a stack. It began at the header's time. */
struct thread_time_record {
    struct record_header header;
    __u64 ns[RUN_STATE_COUNT];
    __u64 ticket; /* of the stack in which the thread waited */
    char comm[COMM_SIZE];
    __u32 cpu;
    __u32 owner_number; /* set by the namer, if there is an owner */
    struct raw_owner owner;
};
