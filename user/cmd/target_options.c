#include "cmd/target_options.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "cmd/options.h"
#include "run/run.h"

enum {
    OPTION_DURATION = 0x6000,
};

static const struct argp_option flags[] = {
    {"pid", 'p', "PID[,PID...]", .doc = "Attach to running processes"},
    {"attach", .flags = OPTION_ALIAS},
    {"duration", OPTION_DURATION, "TIME", .doc = "Stop after this long, such as 10s"},
    {},
};

/* Also takes what `-p "$(pidof NAME)"` and `-p "$(pgrep NAME)"` give. */
static error_t add_pids(struct target *target, const char *list)
{
    static const char separators[] = ", \t\r\n";
    AUTO_FREE char *copy = alloc_string(list);
    char *rest;
    char *word = strtok_r(copy, separators, &rest);

    if (!word)
        return options_reject("-p: the list of pids is empty; check that the process is running");
    for (; word; word = strtok_r(NULL, separators, &rest)) {
        uint64_t pid;
        error_t error = options_number("-p", word, 1, INT_MAX, &pid);

        if (error)
            return error;
        ARRAY_PUSH(&target->pids, pid);
    }
    return 0;
}

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct run *run = state->input;

    switch (key) {
    case 'p':
        return add_pids(&run->target, value);
    case OPTION_DURATION:
        return options_duration("--duration", value, &run->duration_ns);
    case ARGP_KEY_ARG:
        run->target.command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        if (!run->is_replay && !run->target.command && !run->target.pids.count)
            return options_reject("nothing to observe; give a command or -p PID (see %s --help)",
                                  state->name);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp target_options = {flags, parse_flag};
