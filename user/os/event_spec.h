/* Events as perf spells them: what to count, whatever is then done with the counts. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/strbuf.h"

#define EVENT_NAME_SIZE 128

struct event_spec {
    char name[EVENT_NAME_SIZE];        /* as given, with its modifiers */
    struct perf_event_attr attributes; /* only what the spelling decides */
};

/*
 * Parses one event. On failure, appends the cause and the remedy to `why`. -EINVAL is a fault of
 * the text, and any other error one of this machine's tracefs.
 */
int event_spec_parse(const char *text, struct event_spec *event, struct strbuf *why);

/* Leaves out all but user code, for 'u', or all but the kernel, for 'k'. */
void event_spec_restrict(struct event_spec *event, char mode);

bool event_is_clock(const struct event_spec *event);
/* Whether it passes at a steady rate while a thread runs: a clock, or cycles. */
bool event_is_cpu_time(const struct event_spec *event);
bool event_needs_pmu(const struct event_spec *event);

static inline bool event_is_tracepoint(const struct event_spec *event)
{
    return event->attributes.type == PERF_TYPE_TRACEPOINT;
}

/* Why perf_event_open() gave this error for the event, and the remedy. NULL if it is no clue. */
const char *event_explain(const struct event_spec *event, int error);
