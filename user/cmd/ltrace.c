#include "cmd/commands.h"
#include "cmd/ltrace_options.h"
#include "decode/netlink_families.h"
#include "probe/call_count.h"
#include "probe/call_trace.h"
#include "sym/live_namer.h"

struct counting {
    struct placer_client client;
    struct call_filters *filters;
};

static int choose_counted(struct placer_client *client, struct probed_file *file)
{
    call_filters_choose(CONTAINER_OF(client, struct counting, client)->filters, file->binary,
                        file->path, &file->request);
    return 0;
}

static int count(struct ltrace_options *options)
{
    struct counting counting = {
        .client = {.purpose = "count library calls",
                   .wants_libraries = call_filters_need_libraries(&options->filters),
                   .choose = choose_counted},
        .filters = &options->filters,
    };

    return run_observe(&options->run, call_count_probe_new(&counting.client), &options->table.sink);
}

static int trace_into(struct ltrace_options *options, struct record_sink *sink)
{
    CLEANUP(live_namer_free) struct live_namer live = {};
    struct call_trace_request request = {
        .filters = &options->filters,
        .functions = &options->functions,
        .selection = &options->selection,
        .syscalls = options->syscalls,
        .return_addresses = options->report.layout.instructions,
    };

    if (options->report.stack_frames) {
        live_namer_init(&live, options->report.json, sink);
        sink = &live.sink;
        request.processes = &live.namer.processes;
    }
    netlink_families_are_live();
    return run_observe(&options->run, call_trace_new(&request), sink);
}

static int trace(struct ltrace_options *options)
{
    struct record_sink *report = ltrace_report_new(&options->report, &options->run.target,
                                                   &options->selection, &options->functions);
    int status = trace_into(options, report);

    ltrace_report_free(report);
    return status;
}

int cmd_ltrace(int argc, char **argv)
{
    struct ltrace_options options;
    int status = ltrace_options_parse(&options, argc, argv);

    if (!status)
        status = options.count ? count(&options) : trace(&options);
    ltrace_options_free(&options);
    return status;
}
