/* A profile as the text of `perf script`. */
#pragma once

#include "os/output.h"
#include "profile/profile.h"

enum script_field {
    SCRIPT_COMM = 1 << 0,
    SCRIPT_PID = 1 << 1,
    SCRIPT_TID = 1 << 2,
    SCRIPT_CPU = 1 << 3,
    SCRIPT_TIME = 1 << 4,
    SCRIPT_PERIOD = 1 << 5,
    SCRIPT_EVENT = 1 << 6,
    SCRIPT_IP = 1 << 7, /* without it there are no frames */
    SCRIPT_SYM = 1 << 8,
    SCRIPT_SYMOFF = 1 << 9,
    SCRIPT_DSO = 1 << 10,
    SCRIPT_SRCLINE = 1 << 11,
};

#define SCRIPT_DEFAULT_FIELDS                                                                      \
    (SCRIPT_COMM | SCRIPT_TID | SCRIPT_TIME | SCRIPT_PERIOD | SCRIPT_EVENT | SCRIPT_IP |           \
     SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO)

struct script_layout {
    unsigned fields;
    bool header, header_only;
    bool nanoseconds, relative_times;
    bool hides_stacks;
    bool full_source_paths;
    uint64_t max_stack; /* or 0 */
};

/* Logs, and says on standard error where the times or the samples are not those that were taken. */
int profile_write_script(const struct profile *profile, const struct script_layout *layout,
                         struct output *output);
