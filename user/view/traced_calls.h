/* Pairs the records of calls with those of their returns, and tells a listener of each call. */
#pragma once

#include "decode/traced_function.h"
#include "sonde/call_record.h"
#include "view/trace.h"

struct traced_call {
    const struct traced_function *function;
    struct strbuf record; /* its struct call_record; empty if that was lost, or was the parent's */
    uint32_t depth;
    struct strbuf stack; /* the listener's own, from the call to its return */
};

struct call_listener {
    /* Its return is still to come, and something else must be shown first. */
    void (*began)(struct call_listener *listener, struct traced_call *call);
    /* `end` is NULL for a call whose return no probe can see. */
    void (*ended)(struct call_listener *listener, struct traced_call *call,
                  const struct return_record *end, bool resumed);
    void (*new_program)(struct call_listener *listener, const struct record_header *record);
    /* May be NULL. The stack is NULL if it is missing. */
    void (*keep_stack)(struct call_listener *listener, struct traced_call *call,
                       const struct stack_record *stack);
};

struct traced_calls {
    const struct traced_functions *functions;
    struct call_listener *listener;
    struct trace *trace;   /* takes all other records */
    unsigned stack_frames; /* 0 for no stacks */
    pid_t launched;        /* its first exec is the start of the trace, and no event in it */

    struct idmap threads;
    struct calling_thread *latest;
    struct traced_call *unshown; /* most calls return in the next record, and take one line */
};

static inline const struct call_record *traced_call_record(const struct traced_call *call)
{
    return call->record.length ? (const void *)call->record.data : NULL;
}

/* For the decoder, once for each event: a return's captures are appended to the call's. */
struct library_call traced_call_values(const struct traced_calls *calls, struct traced_call *call,
                                       const struct return_record *end);

void traced_calls_accept(struct traced_calls *calls, const struct record_header *record);
/* Shows the latest call now, rather than with its return. */
void traced_calls_flush(struct traced_calls *calls);
/* How many of the thread's calls have not returned. */
uint32_t traced_calls_depth(const struct traced_calls *calls, uint32_t tid);
void traced_calls_free(struct traced_calls *calls);
