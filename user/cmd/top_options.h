#pragma once

#include "cmd/sampling_options.h"
#include "cmd/table_options.h"
#include "profile/filter.h"
#include "tui/top_screen.h"

struct top_options {
    struct sampling_options sampling;
    struct top_modes modes;
    struct table_options table;
    struct profile_filter filter;
    uint64_t delay_seconds;
    const char *vmlinux; /* or NULL */
    ARRAY(const char *) source_directories;
    bool stdio, json;
    bool has_children_flag, has_entries_flag;
};

/* Fills zeroed options. Returns 0 or EXIT_USAGE. Logs. */
int top_options_parse(struct top_options *options, int argc, char **argv);
void top_options_free(struct top_options *options);
