#include "cmd/strace_descriptor_options.h"

#include "cmd/strace_options.h"

static const struct argp_option flags[] = {
    {},
};

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    return ARGP_ERR_UNKNOWN;
}

const struct argp strace_descriptor_options = {flags, parse_flag};
