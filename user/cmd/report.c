#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "elf/debuginfod.h"
#include "export/profile_format.h"
#include "os/same_file.h"
#include "profile/debug_names.h"
#include "profile/load.h"
#include "record/format.h"
#include "run/tally.h"

enum {
    OPTION_STDIO = 0x100,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_FORMAT,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_DEBUG_DIR,
    OPTION_DEBUGINFOD,
};

struct report_options {
    const char *input;
    struct output output;
    const struct profile_format *format;
    struct profile_layout layout;
    bool with_inlined, by_line;
    ARRAY(const char *) debug_directories;
    bool debuginfod;
};

static const struct argp_option flags[] = {
    {"input", 'i', "FILE",
     .doc = "The recording (default " RECORDING_DEFAULT_PATH "), or - for standard input"},
    {"output", 'o', "FILE", .doc = "Write here. A name that ends in .folded picks that format"},
    {"format", OPTION_FORMAT, "FORMAT", .doc = "text (default) or folded"},
    {"stdio", OPTION_STDIO, .doc = "Print, which is the default"},
    {"children", OPTION_CHILDREN, .doc = "Sort by time with callees included (default)"},
    {"no-children", OPTION_NO_CHILDREN, .doc = "Show only each function's own time"},
    {"show-nr-samples", 'n', .doc = "Add a column of sample counts"},
    {"call-graph", 'g', "none", OPTION_ARG_OPTIONAL, "Print no call trees, which is the default"},
    {"inline", OPTION_INLINE, .doc = "Show inlined functions as frames of their own (default)"},
    {"no-inline", OPTION_NO_INLINE, .doc = "Count inlined code toward the function that holds it"},
    {"sort", 's', "srcline", .doc = "Tell the lines of a function apart, and show their files"},
    {"debug-dir", OPTION_DEBUG_DIR, "DIR",
     .doc = "Add names and lines from the debug files or unstripped binaries here; repeatable"},
    {"debuginfod", OPTION_DEBUGINFOD, .doc = "Add them from the servers in DEBUGINFOD_URLS"},
    {},
};

#define FILTER_THE_TEXT "the report always covers every sample; filter its lines with grep"
#define ONLY_TEXT "the report is printed; pipe it to less"
#define NAMES_ARE_RECORDED "the kernel's names are fixed when the recording is made; leave it out"

static const struct refused_flag refused[] = {
    {'F', "fields", "the columns are fixed; -n and --no-children change them"},
    {'t', "field-separator", "the table is for reading; give scripts --format folded"},
    {'w', "column-widths", "columns fit their contents; leave it out"},
    {'c', "comms", FILTER_THE_TEXT},
    {'d', "dsos", FILTER_THE_TEXT},
    {'S', "symbols", FILTER_THE_TEXT},
    {'C', "cpu", "the report always covers every CPU; leave it out"},
    {'G', "inverted", "the table has no call trees; --format folded prints the stacks"},
    {'T', "threads", "rows are by thread name, not id; leave it out"},
    {'U', "hide-unresolved", FILTER_THE_TEXT},
    {'D', "dump-raw-trace", "records are not printed; --format folded prints the stacks"},
    {'k', "vmlinux", NAMES_ARE_RECORDED},
    {'f', "force", "any readable recording is accepted; leave it out"},
    {'q', "quiet", "the header says what was lost; drop it with grep -v '^#'"},
    {'v', "verbose", "use --debug"},
    {0, "percent-limit", "rows come heaviest first; keep the top with head"},
    {0, "pid", "the report always covers every process; record only that one with -p"},
    {0, "tid", "the report always covers every thread; filter by thread name with grep"},
    {0, "time", "the report always covers the whole recording; record with --duration"},
    {0, "header", "the header is always printed; leave it out"},
    {0, "header-only", "the header is always printed; keep it with grep '^#'"},
    {0, "max-stack", "whole stacks are always used; leave it out"},
    {0, "no-demangle", "C++ names are always demangled; leave it out"},
    {0, "kallsyms", NAMES_ARE_RECORDED},
    {0, "symfs", "files are found by build id; use --debug-dir"},
    {0, "tui", ONLY_TEXT},
    {0, "gtk", ONLY_TEXT},
    {},
};

static error_t set_input(struct report_options *options, const char *path)
{
    if (options->input)
        return options_reject("both %s and %s were given; report on one recording at a time",
                              options->input, path);
    options->input = path;
    return 0;
}

/* As in perf, the mode may be joined to the flag or be the next word. */
static error_t check_call_graph(const char *mode, struct argp_state *state)
{
    if (!mode && state->next < state->argc && state->argv[state->next][0] != '-')
        mode = state->argv[state->next++];
    if (mode && strcmp(mode, "none") == 0)
        return 0;
    return options_reject("-g is supported only as -g none: the table has no call trees; "
                          "--format folded prints the stacks");
}

static error_t add_debug_directory(struct report_options *options, const char *path)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (directory < 0)
        return options_reject("cannot open --debug-dir %s: %s; give the directory that holds the "
                              "debug files",
                              path, strerror(errno));
    ARRAY_PUSH(&options->debug_directories, path);
    return 0;
}

static error_t refuse_format(const char *name)
{
    return options_reject("sonde does not write %s; use --format text, or folded, which flame "
                          "graph tools read",
                          name);
}

static error_t settle(struct report_options *options)
{
    const char *path = options->output.path;

    options->input = options->input ?: RECORDING_DEFAULT_PATH;
    if (!options->format && path)
        options->format = profile_format_for_path(path);
    options->format = options->format ?: profile_format_named("text");
    if (!options->format->write)
        return refuse_format(options->format->name);
    if (path && is_same_file(path, options->input))
        return options_reject("-o %s would overwrite the recording; choose another file", path);
    return 0;
}

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct report_options *options = state->input;

    switch (key) {
    case 'i':
    case ARGP_KEY_ARG:
        return set_input(options, value);
    case 'o':
        options->output.path = strcmp(value, "-") == 0 ? NULL : value;
        return 0;
    case OPTION_FORMAT:
        options->format = profile_format_named(value);
        return options->format ? 0 : refuse_format(value);
    case OPTION_STDIO:
        return 0;
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        options->layout.children = key == OPTION_CHILDREN;
        return 0;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        options->with_inlined = key == OPTION_INLINE;
        return 0;
    case OPTION_DEBUG_DIR:
        return add_debug_directory(options, value);
    case OPTION_DEBUGINFOD:
        options->debuginfod = true;
        return 0;
    case 's':
        options->by_line = strcmp(value, "srcline") == 0;
        return options->by_line
                   ? 0
                   : options_reject("-s, --sort is supported only as --sort srcline: rows are by "
                                    "command, shared object and symbol; regroup --format folded");
    case 'n':
        options->layout.sample_count = true;
        return 0;
    case 'g':
        return check_call_graph(value, state);
    case ARGP_KEY_END:
        return settle(options);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    flags,
    parse_flag,
    "[FILE]",
    "Print a recording of `sonde record` as a table of functions, or as folded stacks.",
};

/* Not every format has a place for them. */
static void warn_of_losses(const struct profile_totals *totals)
{
    struct tally tally = {};

    memcpy(tally.lost, totals->lost, sizeof(tally.lost));
    tally_report(&tally);
}

static int load(struct profile *profile, const struct report_options *options)
{
    struct debug_search search = {
        .directories = options->debug_directories.items,
        .directory_count = options->debug_directories.count,
        .debuginfod = options->debuginfod,
    };
    int error = search.debuginfod ? debuginfod_enable() : 0;

    error = error ?: profile_read(profile, options->input);
    if (!error && (search.directory_count || search.debuginfod))
        error = profile_add_debug_names(profile, &search);
    error = error ?: profile_finish(profile, options->with_inlined);
    if (!error && options->by_line)
        profile_split_by_line(profile);
    return error;
}

static int report(struct report_options *options)
{
    CLEANUP(profile_free) struct profile profile = {};
    int error = load(&profile, options) ?: output_open(&options->output);

    error = error ?: options->format->write(&profile, &options->layout, &options->output);
    error = error ?: output_close(&options->output);
    if (error && error != -EPIPE)
        return EXIT_FAILURE;
    warn_of_losses(&profile.totals);
    return EXIT_SUCCESS;
}

int cmd_report(int argc, char **argv)
{
    struct report_options options = {
        .output.stream = STDOUT_FILENO, .layout.children = true, .with_inlined = true};

    /* A write then fails with an errno. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    int status = options_parse_refusing(&parser, refused, argc, argv, &options) ?: report(&options);
    ARRAY_FREE(&options.debug_directories);
    return status;
}
