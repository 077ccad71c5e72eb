/* The table of `perf report --stdio`, under a header that says how far to trust it. */
#include "export/profile_format.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "record/loss.h"
#include "view/function_rows.h"

#define SAMPLES_WIDTH 12
#define MAX_SYMBOL_RULE 80
#define GAP "  "

struct table {
    struct strbuf out;
    bool children;
    bool sample_count;
    uint64_t weight;
    size_t comm_width, module_width, symbol_width;
};

static void add_reason(struct strbuf *out, const char *why, const char *remedy)
{
    strbuf_printf(out, ": %s%s%s\n", why, *remedy ? "; " : "", remedy);
}

static void add_losses(struct strbuf *out, const struct profile *profile)
{
    const struct profile_totals *totals = &profile->totals;

    if (profile->is_partial)
        strbuf_add_string(out, "# The recording is cut short or damaged: later samples and losses "
                               "are missing.\n#\n");
    strbuf_printf(out, "# Total Lost Samples: %" PRIu64 "\n", totals->lost[LOSS_SAMPLES]);
    for (size_t reason = 0; reason < COUNT_OF(totals->lost); reason++) {
        const struct loss_words *words = loss_describe(reason);

        if (!totals->lost[reason])
            continue;
        strbuf_printf(out, "# Lost %" PRIu64 " %s", totals->lost[reason], words->what);
        add_reason(out, words->why, words->remedy);
    }
}

static void add_completeness(struct strbuf *out, const struct profile_totals *totals)
{
    if (!totals->samples)
        return;
    strbuf_printf(out, "# Complete stacks: %.1f%%\n", profile_percent_complete(totals));
    for (size_t end = STACK_COMPLETE + 1; end < COUNT_OF(totals->samples_by_end); end++) {
        const struct stack_end_words *words = stack_end_describe(end);

        if (!totals->samples_by_end[end])
            continue;
        strbuf_printf(out, "#   %" PRIu64 " incomplete", totals->samples_by_end[end]);
        add_reason(out, words->why, words->remedy);
    }
}

static void add_runtime_remedies(struct strbuf *out, const struct runtimes *runtimes)
{
    struct runtime_remedies remedies = runtimes_remedies(runtimes);

    for (size_t i = 0; i < remedies.count; i++)
        strbuf_printf(out, "# Note: %s\n", remedies.lines[i]);
}

static void add_origin(struct strbuf *out, const struct profile_origin *origin)
{
    if (!origin->cpus)
        return;
    strbuf_add_string(out, "# Recorded by: ");
    text_add_printable(out, origin->command, strlen(origin->command));
    strbuf_add_string(out, "\n# Host: ");
    text_add_printable(out, origin->host, strlen(origin->host));
    strbuf_add_string(out, ", Linux ");
    text_add_printable(out, origin->kernel, strlen(origin->kernel));
    strbuf_printf(out, ", %" PRIu64 " CPU%s\n#\n", origin->cpus, origin->cpus == 1 ? "" : "s");
}

/* Only the samples of a clock, or of cycles at a known rate, stand for an amount of time. */
static void add_coverage(struct strbuf *out, const struct profile_totals *totals)
{
    double seconds = (double)totals->cpu_ns / NS_PER_SECOND;

    if (!totals->frequency && totals->samples && totals->unit != UNIT_NANOSECONDS)
        strbuf_printf(out, "# Period: %" PRIu64 " %s per sample\n",
                      totals->weight / totals->samples, totals->weighs_ns ? "ns" : "event(s)");
    if (!totals->cpu_ns)
        return;
    strbuf_printf(out, "# CPU time: %.3f s", seconds);
    if (totals->frequency && !totals->is_not_time)
        strbuf_printf(out, ", of which these samples at %" PRIu64 " Hz stand for %.0f%%",
                      totals->frequency, percent_of(totals->samples, seconds * totals->frequency));
    else if (totals->weighs_ns)
        strbuf_printf(out, ", of which these samples stand for %.0f%%",
                      percent_of(totals->weight, totals->cpu_ns));
    strbuf_add_char(out, '\n');
}

static void add_cost(struct strbuf *out, const struct profile_totals *totals)
{
    double bpf_ns = totals->cost.bpf_ns, recorder_ns = totals->cost.recorder_ns;

    if (!totals->cost.startup_ns)
        return;
    if (totals->unit == UNIT_NANOSECONDS)
        strbuf_add_string(out, "# Cost: an unmeasured time");
    else
        strbuf_printf(out, "# Cost: %.2f ms", bpf_ns / NS_PER_MS);
    strbuf_printf(out, " in BPF and %.2f ms in sonde", recorder_ns / NS_PER_MS);
    if (totals->cpu_ns)
        strbuf_printf(out, " (%.2f%% of the target's CPU time)",
                      percent_of(bpf_ns + recorder_ns, totals->cpu_ns));
    strbuf_printf(out, ", after %.0f ms of start-up\n",
                  (double)totals->cost.startup_ns / NS_PER_MS);
}

static void add_header(struct strbuf *out, const struct profile *profile)
{
    const struct profile_totals *totals = &profile->totals;

    add_origin(out, &totals->origin);
    add_losses(out, profile);
    strbuf_printf(out, "#\n# Samples: %" PRIu64 " of event '", totals->samples);
    text_add_printable(out, totals->event, strlen(totals->event));
    strbuf_printf(out, "'\n# Event count (approx.): %" PRIu64 "\n", totals->weight);
    add_coverage(out, totals);
    if (totals->unit == UNIT_NANOSECONDS) {
        strbuf_add_string(out, "# Time of all threads: ");
        profile_describe_times(totals, out);
        strbuf_add_char(out, '\n');
    }
    add_cost(out, totals);
    add_completeness(out, totals);
    add_runtime_remedies(out, &profile->runtimes);
    strbuf_add_string(out, "#\n");
}

/* Appends the text, escaped, and returns the number of characters. */
static size_t add_text(struct strbuf *out, const char *text)
{
    size_t start = out->length, characters = 0;

    text_add_printable(out, text, strlen(text));
    for (size_t i = start; i < out->length; i++)
        characters += (out->data[i] & 0xc0) != 0x80;
    return characters;
}

static void add_cell(struct strbuf *out, const char *text, size_t width)
{
    strbuf_add_repeated(out, ' ', width - add_text(out, text));
    strbuf_add_string(out, GAP);
}

static void widen(size_t *width, struct strbuf *scratch, const char *text)
{
    size_t characters = add_text(scratch, text);

    scratch->length = 0;
    *width = GREATER(*width, characters);
}

static void measure(struct table *table, const struct function_rows *rows)
{
    CLEANUP(strbuf_free) struct strbuf scratch = {};

    table->comm_width = strlen("Command");
    table->module_width = strlen("Shared Object");
    table->symbol_width = strlen("Symbol");
    ARRAY_FOREACH (row, &rows->rows) {
        widen(&table->comm_width, &scratch, row->comm);
        widen(&table->module_width, &scratch, row->function->module.name);
        widen(&table->symbol_width, &scratch, row->function->name);
    }
}

static void add_rule(struct strbuf *out, size_t width)
{
    strbuf_add_string(out, GAP);
    strbuf_add_repeated(out, '.', width);
}

static void add_column_names(struct table *table)
{
    struct strbuf *out = &table->out;

    strbuf_add_string(out, table->children ? "# Children      Self" GAP : "# Overhead" GAP);
    if (table->sample_count)
        strbuf_printf(out, "%*s" GAP, SAMPLES_WIDTH, "Samples");
    add_cell(out, "Command", table->comm_width);
    add_cell(out, "Shared Object", table->module_width);
    strbuf_add_string(out, "Symbol\n# ........");

    if (table->children)
        add_rule(out, strlen("Children"));
    if (table->sample_count)
        add_rule(out, SAMPLES_WIDTH);
    add_rule(out, table->comm_width);
    add_rule(out, table->module_width);
    add_rule(out, LESSER(strlen("[.] ") + table->symbol_width, MAX_SYMBOL_RULE));
    strbuf_add_string(out, "\n#\n");
}

static void add_row(struct table *table, const struct function_row *row)
{
    struct strbuf *out = &table->out;

    if (table->children)
        strbuf_printf(out, "%9.2f%%", percent_of(row->total_weight, table->weight));
    strbuf_printf(out, "%9.2f%%" GAP, percent_of(row->self_weight, table->weight));
    if (table->sample_count)
        strbuf_printf(out, "%*" PRIu64 GAP, SAMPLES_WIDTH, row->self_samples);
    add_cell(out, row->comm, table->comm_width);
    add_cell(out, row->function->module.name, table->module_width);
    strbuf_add_string(out, row->function->module.kind == FRAME_KERNEL ? "[k] " : "[.] ");
    add_text(out, row->function->name);
    if (row->function->is_inlined)
        strbuf_add_string(out, " (inlined)");
    strbuf_add_char(out, '\n');
}

int profile_write_table(const struct profile *profile, const struct profile_layout *layout,
                        struct output *output)
{
    CLEANUP(function_rows_free) struct function_rows rows = {};
    struct table table = {
        .children = layout->children && profile->totals.has_stacks,
        .sample_count = layout->sample_count,
        .weight = profile->totals.weight,
    };
    int error = 0;

    function_rows_build(&rows, profile, table.children);
    measure(&table, &rows);
    add_header(&table.out, profile);
    add_column_names(&table);
    for (size_t i = 0; !error && i < rows.rows.count; i++) {
        add_row(&table, &rows.rows.items[i]);
        error = profile_drain_if_large(output, &table.out);
    }
    error = error ?: output_drain(output, &table.out);
    strbuf_free(&table.out);
    return error;
}
