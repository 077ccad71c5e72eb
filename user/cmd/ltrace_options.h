/* The command line of `sonde ltrace`. */
#pragma once

#include <argp.h>

#include "export/call_table.h"
#include "export/ltrace_report.h"
#include "run/run.h"
#include "sites/call_filter.h"

struct ltrace_options {
    struct run run;
    struct call_filters filters;
    struct traced_functions functions;
    struct selection selection; /* of syscalls and signals */
    struct ltrace_report_settings report;
    struct call_table table;
    bool count, syscalls;

    unsigned time_count;
    const struct argp_option *line_flag; /* the last one given that has no meaning with -c */
};

/* Returns 0 or EXIT_USAGE. */
int ltrace_options_parse(struct ltrace_options *options, int argc, char **argv);
void ltrace_options_free(struct ltrace_options *options);
