#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/target_options.h"
#include "export/call_table.h"
#include "probe/call_count.h"
#include "run/run.h"

#define NEEDS_LINES "it shapes the line for each call, and sonde only counts; leave it out"
#define NO_FILTERS "every call into a library is counted; filter the table with grep"

enum {
    OPTION_JSON = 0x100,
};

struct ltrace {
    struct run run;
    struct call_table table;
    bool count;
};

static const struct argp_option flags[] = {
    {NULL, 'c', .doc = "Count calls and their time, and print a table at the end (required)"},
    {"demangle", 'C', .doc = "Demangle C++ names"},
    {"output", 'o', "FILE", .doc = "Write to FILE instead of standard error"},
    {"json", OPTION_JSON, .doc = "Write one JSON object for each function"},
    {},
};

static const struct refused_flag refused[] = {
    {'a', "align", NEEDS_LINES},
    {'A', NULL, NEEDS_LINES},
    {'b', "no-signals", "the table never shows signals; leave it out"},
    {'D', NULL, "sonde has no debugging masks; use --debug"},
    {'e', NULL, NO_FILTERS},
    {'f', NULL, "threads are always counted, but child processes are not; attach to one with -p"},
    {'F', "config", NEEDS_LINES},
    {'i', NULL, NEEDS_LINES},
    {'l', "library", NO_FILTERS},
    {'L', NULL,
     "library calls are all that sonde counts here; for system calls use `sonde strace -c`"},
    {'n', "indent", NEEDS_LINES},
    {'r', NULL, NEEDS_LINES},
    {'s', NULL, NEEDS_LINES},
    {'S', NULL, "system calls have their own command; use `sonde strace -c`"},
    {'t', NULL, NEEDS_LINES},
    {'T', NULL, "the table already has each function's time; leave it out"},
    {'V', "version", "the commands share one version; run `sonde --version`"},
    {'w', "where", "no stacks are taken at library calls; `sonde record` samples them"},
    {'x', NULL,
     "only calls from the program into libraries are counted; `sonde record` shows time in any "
     "function"},
    {},
};

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct ltrace *ltrace = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &ltrace->run;
        return 0;
    case 'c':
        ltrace->count = true;
        return 0;
    case 'C':
        ltrace->table.demangle = true;
        return 0;
    case 'o':
        ltrace->table.output.path = value;
        return 0;
    case OPTION_JSON:
        ltrace->table.json = true;
        return 0;
    case ARGP_KEY_END:
        if (ltrace->run.target.kind == TARGET_ALL)
            return options_reject("--all is not supported: probes are placed in one program at a "
                                  "time; give -p, --comm or --cgroup");
        return ltrace->count ? 0
                             : options_reject("printing each library call is not supported: sonde "
                                              "only counts them; add -c");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool wants_every_import(const void *context, const char *name)
{
    return true;
}

static int choose_library_calls(struct placer_client *client, struct probed_file *file)
{
    file->request.wants_import = wants_every_import;
    return 0;
}

int cmd_ltrace(int argc, char **argv)
{
    static const struct argp_child children[] = {{&target_options}, {}};
    static const struct argp parser = {
        flags, parse_flag, "-c COMMAND [ARG...]\n-c -p PID",
        "Count the calls that a program makes into shared libraries.", children};
    struct ltrace ltrace = {.run.target.follow = FOLLOW_THREADS};
    struct placer_client client = {"count library calls", .choose = choose_library_calls};

    call_table_init(&ltrace.table);

    int status = options_parse_refusing(&parser, refused, argc, argv, &ltrace);

    if (!status)
        status = target_reduce_to_pids(&ltrace.run.target)
                     ? EXIT_FAILURE
                     : run_observe(&ltrace.run, call_count_probe_new(&client), &ltrace.table.sink);

    call_table_free(&ltrace.table);
    run_free(&ltrace.run);
    return status;
}
