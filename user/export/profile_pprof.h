/* A profile, or some of its samples, as a pprof message. */
#pragma once

#include "profile/profile.h"

/* Samples that no chosen label tells apart are summed. */
enum pprof_label {
    PPROF_LABEL_COMM = 1 << 0,  /* "thread" */
    PPROF_LABEL_IDS = 1 << 1,   /* "pid" and "tid" */
    PPROF_LABEL_CPU = 1 << 2,   /* "cpu" */
    PPROF_LABEL_STATE = 1 << 3, /* "state", in a profile of waits */
    PPROF_LABEL_STACK = 1 << 4, /* "stack", on an incomplete one */
    PPROF_LABEL_OWNER = 1 << 5, /* "process", "cgroup", "systemd_unit" and "container" */
    PPROF_LABEL_ALL = (1 << 6) - 1,
};

struct pprof_selection {
    const uint32_t *samples; /* indexes into the profile's, or NULL for its first `count` */
    size_t count;
    unsigned labels;
    size_t max_depth; /* a deeper stack loses its outermost frames and is incomplete; or 0 */
    struct profile_slice span; /* on the wall clock, or zeroes for the profile's own */
};

/*
 * Appends a whole message, not gzipped, with only the definitions that these samples use. Its
 * strings are valid UTF-8, and its sample types have only letters, digits and '_'.
 */
void pprof_encode(const struct profile *profile, const struct pprof_selection *selection,
                  struct strbuf *out);
