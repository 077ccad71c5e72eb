#include <string.h>

#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/target_options.h"
#include "elf/debuginfod.h"
#include "export/profile_files.h"
#include "os/kernel_version.h"
#include "probe/off_cpu.h"
#include "probe/sample.h"
#include "run/run.h"
#include "sym/namer.h"
#include "sym/time_ledger.h"

/* Not a round number, so that sampling does not fall in step with the target's timers. */
#define DEFAULT_FREQUENCY 999
/* The kernel's sampling timer fires at most every 10 microseconds. */
#define MAX_FREQUENCY 100000

enum {
    OPTION_CALL_GRAPH = 0x100,
    OPTION_FORCE_STACKS,
    OPTION_DEBUGINFOD,
    OPTION_OFF_CPU,
    OPTION_WALL,
};

struct record_options {
    struct run run;
    struct sample_settings sampling;
    const char *path;
    bool force_stacks;
    bool off_cpu, wall;
    bool quiet;
};

static const struct argp_option flags[] = {
    {"freq", 'F', "HZ", .doc = "Samples per second of CPU time (default 999)"},
    {"event", 'e', "EVENT", .doc = "cycles or cpu-clock (default: cycles, if there is a PMU)"},
    {NULL, 'g', .doc = "Record stacks, which is the default"},
    {"call-graph", OPTION_CALL_GRAPH, "MODE",
     .doc = "tables walks unwind tables in the kernel (default); dwarf walks copies of the stack; "
            "fp walks frame pointers; none records only the sampled address"},
    {"off-cpu", OPTION_OFF_CPU, .doc = "Weigh stacks by the time that they were blocked"},
    {"wall", OPTION_WALL, .doc = "Weigh stacks by all their time: running, runnable and blocked"},
    {"force-stacks", OPTION_FORCE_STACKS,
     .doc = "Walk user stacks even on a kernel version that this can lock up"},
    {"all-cpus", 'a', .doc = "The same as --all"},
    {NULL, 'G', "PATH", .doc = "The same as --cgroup"},
    {"no-inherit", 'i', .doc = "Leave out child processes"},
    {"output", 'o', "FILE",
     .doc = "The recording (default " RECORDING_DEFAULT_PATH "). A name that ends in .folded gets "
            "folded stacks, and the recording keeps its default name"},
    {"debuginfod", OPTION_DEBUGINFOD,
     .doc = "Fetch missing debug files from the servers in DEBUGINFOD_URLS"},
    {"quiet", 'q', .doc = "Do not say what was written"},
    {},
};

#define NO_SAMPLE_FIELDS "a sample holds only its thread, CPU and stack; use perf for more"

static const struct refused_flag refused[] = {
    {'C', "cpu", "sonde samples a target on every CPU; give a command, -p PID or -a"},
    {'u', "uid",
     "sonde does not select by user; give the processes with -p, or launch one with --user"},
    {'t', "tid", "sonde samples all threads of a process; give its pid with -p"},
    {'c', "count", "sonde samples at a rate, not a period; use -F HZ"},
    {'D', "delay", "sampling starts at once; start the command yourself and attach with -p"},
    {'m', "mmap-pages", "stacks are summed in the kernel, so there is no buffer to size"},
    {'z', "compression-level", "recordings are not compressed; run the file through zstd"},
    {'k', "clockid", "times are always CLOCK_MONOTONIC; leave it out"},
    {'r', "realtime", "sonde need not keep pace with samples; use chrt if it must"},
    {'v', "verbose", "use --debug"},
    {'s', "stat", "sonde keeps no counts per thread; use perf stat"},
    {'T', "timestamp", "samples are summed in slices of up to a second; use perf for their times"},
    {'P', "period", "periods are always recorded; leave it out"},
    {'N', "no-buildid-cache", "a recording holds its own names and needs no cache; leave it out"},
    {'B', "no-buildid", "build ids cost nothing here and are always kept; leave it out"},
    {'b', "branch-any", NO_SAMPLE_FIELDS},
    {'j', "branch-filter", NO_SAMPLE_FIELDS},
    {'d', "data", NO_SAMPLE_FIELDS},
    {'W', "weight", NO_SAMPLE_FIELDS},
    {'I', "intr-regs", NO_SAMPLE_FIELDS},
    {'R', "raw-samples", NO_SAMPLE_FIELDS},
    {0, "all-user", "both kernel and user code are sampled; the report marks them [k] and [.]"},
    {0, "all-kernel", "both kernel and user code are sampled; the report marks them [k] and [.]"},
    {0, "switch-output", "a run writes one file; repeat it with --duration"},
    {},
};

static error_t set_call_graph(struct sample_settings *sampling, const char *mode)
{
    static const char *const names[] = {
        [UNWIND_TABLES] = "tables",
        [UNWIND_COPIES] = "dwarf",
        [UNWIND_FRAME_POINTERS] = "fp",
        [UNWIND_NOTHING] = "none",
    };
    /* perf takes a size after a comma. A copy here is as large as the stack. */
    size_t length = strcspn(mode, ",");

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i]) == length && strncmp(mode, names[i], length) == 0) {
            sampling->unwind.method = i;
            return 0;
        }
    }
    return options_reject("--call-graph %s is not supported; use tables, dwarf, fp or none", mode);
}

static error_t set_event(struct sample_settings *sampling, const char *name)
{
    sampling->event = perf_event_find(name);
    if (sampling->event)
        return 0;
    return options_reject("-e %s is not supported: sonde samples CPU time; use cycles or cpu-clock",
                          name);
}

static error_t set_path(struct record_options *options, const char *path)
{
    const struct profile_format *format = profile_format_for_path(path);

    if (strcmp(path, "-") == 0)
        return options_reject("-o - is not supported: the target shares standard output; give a "
                              "file or a FIFO");
    if (format && !format->write)
        return options_reject("-o %s: sonde does not write %s; end the name in .folded, which "
                              "flame graph tools read",
                              path, format->name);
    options->path = path;
    return 0;
}

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct record_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->run;
        return 0;
    case 'F':
        return options_number("-F", value, 1, MAX_FREQUENCY, &options->sampling.frequency);
    case 'e':
        return set_event(&options->sampling, value);
    case 'g':
        if (options->sampling.unwind.method == UNWIND_NOTHING)
            options->sampling.unwind.method = UNWIND_TABLES;
        return 0;
    case OPTION_CALL_GRAPH:
        return set_call_graph(&options->sampling, value);
    case OPTION_DEBUGINFOD:
        return debuginfod_enable() < 0 ? ECANCELED : 0;
    case OPTION_OFF_CPU:
        options->off_cpu = true;
        return 0;
    case OPTION_WALL:
        options->wall = true;
        return 0;
    case OPTION_FORCE_STACKS:
        options->force_stacks = true;
        return 0;
    case 'a':
        return target_options_describe(&options->run.target, TARGET_ALL, "-a", NULL);
    case 'G':
        return target_options_describe(&options->run.target, TARGET_CGROUP, "-G", value);
    case 'i':
        options->run.target.follow = FOLLOW_THREADS;
        return 0;
    case 'o':
        return set_path(options, value);
    case ARGP_KEY_END:
        if (options->off_cpu && options->wall)
            return options_reject("--off-cpu does not go with --wall, which includes it; give one");
        if ((options->off_cpu || options->wall) && options->sampling.event)
            return options_reject("-e does not go with --off-cpu or --wall, which measure time; "
                                  "leave it out");
        if (options->run.target.follow != FOLLOW_CHILDREN &&
            target_takes_cpus(&options->run.target))
            return options_reject(
                "--no-inherit is not supported here: whatever runs in a cgroup or "
                "on the machine is sampled; give the processes with -p");
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    flags,
    parse_flag,
    "[--] COMMAND [ARG...]\n-p PID[,PID...] [sleep SECONDS]\n-a [sleep SECONDS]",
    "Sample where a program spends its CPU time, and write a recording for `sonde report`.",
    (const struct argp_child[]){{&target_options}, {}},
};

static bool is_safe_to_sample(const struct record_options *options)
{
    struct kernel_version kernel = kernel_version_running();

    if (options->sampling.unwind.method == UNWIND_NOTHING || options->force_stacks ||
        !kernel_locks_up_on_user_stacks(kernel))
        return true;
    log_notice("cannot walk user stacks: that can lock up Linux %u.%u.%u; update the kernel, add "
               "--call-graph none, or add --force-stacks if yours has the fix",
               kernel.major, kernel.minor, kernel.patch);
    return false;
}

static int record_time(struct record_options *options, struct namer *namer)
{
    struct off_cpu_settings settings = {options->wall, options->sampling.frequency,
                                        options->sampling.unwind};
    CLEANUP(time_ledger_free) struct time_ledger ledger;

    time_ledger_init(&ledger, &namer->catalog, namer->next);
    namer->next = &ledger.sink;

    int status = run_observe(&options->run, off_cpu_probe_new(&settings, &options->run.target),
                             &namer->sink);
    namer->next = ledger.next;
    return status;
}

static int record(struct record_options *options)
{
    if (!target_takes_cpus(&options->run.target) && target_reduce_to_pids(&options->run.target))
        return EXIT_FAILURE;

    CLEANUP(profile_files_free) struct profile_files files;
    CLEANUP(namer_free) struct namer namer;

    profile_files_init(&files, options->path, options->quiet);
    namer_init(&namer, &files.sink);
    namer.catalog.with_lines = true;
    options->sampling.unwind.processes = &namer.processes;
    if (options->off_cpu || options->wall)
        return record_time(options, &namer);
    return run_observe(&options->run, sample_probe_new(&options->sampling, &options->run.target),
                       &namer.sink);
}

int cmd_record(int argc, char **argv)
{
    struct record_options options = {
        .run.target = {.follow = FOLLOW_CHILDREN, .command_may_be_timer = true},
        .sampling = {.frequency = DEFAULT_FREQUENCY},
        .path = RECORDING_DEFAULT_PATH,
    };
    int status = options_parse_refusing(&parser, refused, argc, argv, &options);

    if (!status)
        status = is_safe_to_sample(&options) ? record(&options) : EXIT_FAILURE;
    run_free(&options.run);
    return status;
}
