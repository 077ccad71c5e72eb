/* The kernel's generic hardware, software and cache events, by perf's names for them. */
#pragma once

#include <stdint.h>

struct named_event {
    const char *name; /* lasts only for the visit */
    uint32_t type;
    uint64_t config;
};

typedef void event_visitor(const struct named_event *event, void *context);

/* Visits each spelling, so an event with aliases comes up several times. */
void event_names_visit(event_visitor *visit, void *context);
