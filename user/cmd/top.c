#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/top_options.h"
#include "emit/json.h"
#include "export/profile_format.h"
#include "os/held_output.h"
#include "probe/loader.h"
#include "sym/namer.h"
#include "tui/screen.h"

/* Slices last about a second, so a period ends with the one that is nearest to its time. */
#define HALF_A_SLICE_NS (NS_PER_SECOND / 2)

struct period {
    uint64_t start, end; /* of its slices; 0 before the first */
    uint64_t samples, kernel_samples;
};

struct top {
    struct record_sink sink;
    struct top_options *options;
    struct namer namer;
    struct recent recent;
    struct period current, latest;
    uint64_t due;
    bool slice_has_ended;
    struct interner remedies_given;

    bool wants_screen;
    struct top_screen screen;
    struct source_files sources;
    struct held_output command_output;
    struct output output;
};

static struct top *top_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct top, sink);
}

static int accept_record(struct record_sink *sink, const struct record_header *record)
{
    struct top *top = top_of(sink);

    if (record->kind == RECORD_SLICE) {
        top->current.start = top->current.start ?: ((const struct slice_record *)record)->start;
        top->current.end = record->time;
        top->slice_has_ended = true;
    }
    return recent_add(&top->recent, record);
}

static void give_new_remedies(struct top *top)
{
    struct runtime_remedies remedies = runtimes_remedies(&top->recent.window.runtimes);

    for (size_t i = 0; i < remedies.count; i++) {
        size_t given = intern_count(&top->remedies_given);

        if (intern(&top->remedies_given, remedies.lines[i], strlen(remedies.lines[i])) == given)
            log_notice("%s", remedies.lines[i]);
    }
}

static int end_period(struct top *top)
{
    int error = namer_end_window(&top->namer);

    if (error)
        return error;
    give_new_remedies(top);
    if (top->options->modes.zeroes)
        recent_forget(&top->recent);
    error = recent_update(&top->recent);
    top->latest = TAKE_LEAVING(top->current, (struct period){});
    top->latest.samples = top->recent.latest.samples;
    top->latest.kernel_samples = top->recent.latest.kernel_samples;
    return error;
}

static bool period_is_over(struct top *top)
{
    uint64_t delay = top->options->delay_seconds * NS_PER_SECOND;
    uint64_t end = top->current.end;

    if (end + HALF_A_SLICE_NS < top->due && !recent_window_is_full(&top->recent))
        return false;
    /* It keeps to its schedule, unless it ended early or sonde was held up. */
    bool is_on_time = end + HALF_A_SLICE_NS >= top->due && end < top->due + NS_PER_SECOND;
    top->due = (is_on_time ? top->due : end) + delay;
    return true;
}

static int make_view(const struct top *top, struct profile *view)
{
    recent_copy(&top->recent, top->options->modes.hiding, view);
    return profile_filter_apply(&top->options->filter, view);
}

static void describe_period(const struct top *top, struct strbuf *out)
{
    const struct period *period = &top->latest;
    const struct sample_settings *settings = &top->options->sampling.settings;
    double seconds = (double)(period->end - period->start) / NS_PER_SECOND;

    if (period->end == period->start)
        strbuf_add_string(out, "collecting samples");
    else
        strbuf_printf(out, "%.0f samples/s, %.1f%% in the kernel", period->samples / seconds,
                      percent_of(period->kernel_samples, period->samples));
    if (settings->frequency)
        strbuf_printf(out, ", %" PRIu64 " Hz", settings->frequency);
    strbuf_printf(out, ", every %" PRIu64 " s", top->options->delay_seconds);
}

static void add_period_json(const struct top *top, struct strbuf *out)
{
    const struct period *period = &top->latest;

    json_begin(out, "period");
    json_time(out, "time", period->end + top->recent.whole_run.realtime_offset_ns);
    json_unsigned(out, "duration_ns", period->end - period->start);
    json_unsigned(out, "samples", period->samples);
    json_unsigned(out, "kernel_samples", period->kernel_samples);
    json_end(out);
}

static int print_table(struct top *top)
{
    const struct top_options *options = top->options;
    CLEANUP(profile_free) struct profile view = {};
    CLEANUP(strbuf_free) struct strbuf heading = {};

    if (options->json) {
        add_period_json(top, &heading);
    } else {
        strbuf_add_string(&heading, "# sonde top");
        top_modes_describe(&options->modes, &heading);
        strbuf_add_string(&heading, ": ");
        describe_period(top, &heading);
        strbuf_add_string(&heading, "\n#\n");
    }

    int error = make_view(top, &view) ?: output_drain(&top->output, &heading);
    if (error)
        return error;
    if (options->json)
        return profile_write_json(&view, &options->table.layout, &top->output);
    return profile_write_table(&view, &options->table.layout, &top->output)
               ?: output_write(&top->output, "\n", 1);
}

static void give_terminal_back(struct top *top)
{
    top_screen_close(&top->screen);
    held_output_close_streams(&top->options->sampling.run.target);
    held_output_end(&top->command_output);
}

static int serve_screen(struct top *top)
{
    struct top_screen *screen = &top->screen;
    CLEANUP(strbuf_free) struct strbuf status = {};
    int error = 0;

    if (!browser_handle_keys(screen->browser)) {
        top->options->sampling.run.is_called_off = true;
        give_terminal_back(top);
        return 0;
    }
    if (TAKE_LEAVING(screen->asks_to_forget, false))
        recent_forget(&top->recent);
    if (screen->needs_profile) {
        struct profile *view = NEW(struct profile);

        error = make_view(top, view);
        describe_period(top, &status);
        top_screen_show(screen, view, strbuf_string(&status));
    }
    top_screen_draw(screen);
    return error;
}

static int start(struct record_sink *sink)
{
    struct top *top = top_of(sink);
    const struct profile_layout *layout = &top->options->table.layout;
    struct browser_options browsing = {
        .children = layout->children,
        .sample_count = layout->sample_count,
        .percent_limit = layout->percent_limit,
        .sort = layout->sort,
        .annotation.sources = &top->sources,
    };
    int error = output_open(&top->output);

    top->due =
        clock_now_ns() + (top->wants_screen ? 1 : top->options->delay_seconds) * NS_PER_SECOND;
    held_output_close_streams(&top->options->sampling.run.target);
    if (error || !top->wants_screen)
        return error;
    return top_screen_open(&top->screen, &browsing, &top->options->modes) ?: serve_screen(top);
}

static int flush(struct record_sink *sink)
{
    struct top *top = top_of(sink);
    bool slice_has_ended = TAKE_LEAVING(top->slice_has_ended, false);
    int error = 0;

    if (slice_has_ended && period_is_over(top)) {
        error = end_period(top);
        top->screen.needs_profile |= !top->screen.is_paused;
        if (!error && !top->wants_screen)
            error = print_table(top);
    }
    /* A busy target brings many flushes, and drawing for each would cost more than the rest. */
    if (!error && top->screen.browser &&
        (slice_has_ended || poll(&(struct pollfd){screen_fd(), POLLIN}, 1, 0)))
        error = serve_screen(top);
    if (error)
        give_terminal_back(top);
    return error;
}

static int finish(struct record_sink *sink)
{
    struct top *top = top_of(sink);

    give_terminal_back(top);
    return end_period(top) ?: print_table(top);
}

static int prepare(struct top *top)
{
    struct top_options *options = top->options;
    struct catalog *catalog = &top->namer.catalog;
    struct run *run = &options->sampling.run;
    int error = sampling_options_prepare(&options->sampling);

    /* Otherwise the probe fails to load, and says why. */
    if (error || !loader_is_privileged())
        return error;
    catalog_read_kernel(catalog);
    if (options->vmlinux)
        error = kernel_image_read(&catalog->image, options->vmlinux, &catalog->kernel);
    if (error || !top->wants_screen)
        return error;
    /* Standard input is 0, which would stand for none. */
    run->input_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return run->target.command ? held_output_begin(&top->command_output, &run->target) : 0;
}

static int watch(struct top_options *options)
{
    struct sample_settings *settings = &options->sampling.settings;
    struct run *run = &options->sampling.run;
    struct top top = {
        .sink = {.start = start, .accept = accept_record, .flush = flush, .finish = finish},
        .options = options,
        .wants_screen = !options->stdio && !options->json && screen_is_usable(),
        .sources = {options->source_directories.items, options->source_directories.count},
        .output.stream = STDOUT_FILENO,
    };
    int status = EXIT_FAILURE;

    namer_init(&top.namer, &top.sink);
    top.namer.waits_for_flush = true;
    settings->unwind.processes = &top.namer.processes;
    settings->slices_have_losses = true;
    if (prepare(&top) == 0)
        status = run_observe(run, sample_probe_new(settings, &run->target), &top.namer.sink);

    give_terminal_back(&top);
    if (run->input_fd > 0)
        close(run->input_fd);
    output_close(&top.output);
    source_files_free(&top.sources);
    settings->unwind.processes = NULL;
    namer_free(&top.namer);
    recent_free(&top.recent);
    intern_free(&top.remedies_given);
    return status;
}

int cmd_top(int argc, char **argv)
{
    struct top_options options = {};
    int status = top_options_parse(&options, argc, argv) ?: watch(&options);

    top_options_free(&options);
    return status;
}
