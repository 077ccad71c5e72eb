/* Where the uprobes go in one binary, and what each stands for. */
#pragma once

#include "elf/binary.h"
#include "sonde/call_site.h"

struct planned_site {
    uint64_t address;
    uint64_t offset; /* in the file */
    struct call_site site;
};

/* Names are valid as long as the binary. */
struct site_plan {
    ARRAY(struct planned_site) sites; /* by address, one for each instruction */
    ARRAY(const char *) functions;    /* by the index that sites hold */
    ARRAY(const char *) unseen;       /* the function of each call site that cannot be probed */
    bool is_sparse;                   /* few probes were preferred to cheap ones, and to times */
};

/*
 * Plans to count and time the program's calls into libraries. If that takes more than
 * `site_budget` probes the plan is sparse instead, with as few as will count every call.
 *
 * `name` is the program's, for messages. Logs why a binary cannot be probed.
 */
int site_plan_library_calls(const struct binary *binary, const char *name, size_t site_budget,
                            struct site_plan *plan);
void site_plan_free(struct site_plan *plan);
