/* Which service a sample belongs to, out of a number that a server can afford as series. */
#pragma once

#include "base/strbuf.h"

#define SERVICE_NAME_SIZE 256
#define MAX_SERVICES 100
#define SERVICE_OVERFLOW "other"

/* Those that have a series. All zeroes is none. */
struct services {
    struct service {
        char name[SERVICE_NAME_SIZE];
        uint64_t last_seen; /* on the wall clock */
    } known[MAX_SERVICES];
};

/* Appends printable UTF-8, which is not empty and fits SERVICE_NAME_SIZE. NULL stands for none. */
void service_name_add(struct strbuf *out, const char *container, const char *unit,
                      const char *process);

/* The name itself, or SERVICE_OVERFLOW if too many others were seen in the hour before `now`. */
const char *services_admit(struct services *services, const char *name, uint64_t now);
