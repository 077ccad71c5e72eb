/*
 * A profile in callgrind's format. Readers take a function's inclusive cost to be the sum of the
 * calls to it. So a sample counts only in the outermost call to each function, and every stack
 * hangs from a function that stands for its thread's name.
 */
#include "export/profile_format.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "export/callgrind_names.h"
#include "export/header_text.h"

#define NO_CALLEE UINT32_MAX
#define NO_MODULE "???"

struct node {
    const char *name, *module;
    const char *file;                  /* or NULL */
    const struct profile_sample *last; /* the latest that counted toward it */
};

/* A line's own cost, or that of its calls to one function. */
struct site {
    uint32_t node, line, callee;
};

struct cost {
    struct site site;
    uint64_t count, weight;
    uint64_t calls;
};

struct graph {
    const struct profile *profile;
    ARRAY(struct node) nodes; /* the profile's functions, "[incomplete]", then the threads' names */
    struct interner comms, sites;
    ARRAY(struct cost) costs;
    struct cost total;

    struct strbuf out;
    struct interner unique_names, modules, files, functions;
};

static void add_cost(struct graph *graph, struct site site, const struct profile_sample *sample,
                     bool counts)
{
    uint32_t id = intern(&graph->sites, &site, sizeof(site));

    if (id == graph->costs.count)
        ARRAY_PUSH(&graph->costs, {site});

    struct cost *cost = &graph->costs.items[id];
    cost->calls += sample->count;
    cost->count += counts ? sample->count : 0;
    cost->weight += counts ? sample->weight : 0;
}

/* Moves `at` into the callee. */
static void add_call(struct graph *graph, struct site *at, uint32_t callee,
                     const struct profile_sample *sample)
{
    struct node *node = &graph->nodes.items[callee];

    add_cost(graph, (struct site){at->node, at->line, callee}, sample, node->last != sample);
    node->last = sample;
    *at = (struct site){callee, 0, NO_CALLEE};
}

static uint32_t root_of(struct graph *graph, const struct profile_sample *sample)
{
    uint32_t root = graph->profile->functions.count + 1 +
                    intern(&graph->comms, sample->comm, strlen(sample->comm));

    if (root == graph->nodes.count)
        ARRAY_PUSH(&graph->nodes, {sample->comm, NO_MODULE});
    graph->nodes.items[root].last = sample;
    return root;
}

static void add_sample(struct graph *graph, const struct profile_sample *sample)
{
    const struct profile *profile = graph->profile;
    struct profile_stack stack = profile_stack(profile, sample->stack);
    struct site at = {root_of(graph, sample), 0, NO_CALLEE};

    if (sample->end != STACK_COMPLETE)
        add_call(graph, &at, profile->functions.count, sample);
    for (size_t i = stack.depth; i-- > 0;) {
        const struct profile_frame *frame = &profile->frames.items[stack.frames[i]];
        struct node *node = &graph->nodes.items[frame->function];

        add_call(graph, &at, frame->function, sample);
        /* callgrind_annotate would split a function that had lines in two files. */
        node->file = node->file ?: frame->file;
        at.line = frame->file == node->file ? frame->line : 0;
    }
    add_cost(graph, at, sample, true);
    graph->total.count += sample->count;
    graph->total.weight += sample->weight;
}

static const char *file_of(const struct node *node)
{
    return node->file ?: CALLGRIND_NO_FILE;
}

/* Readers know a function by its file and name, and would add up two that shared them. */
static void name_node(struct graph *graph, uint32_t id)
{
    const struct profile *profile = graph->profile;
    struct node *node = &graph->nodes.items[id];
    CLEANUP(strbuf_free) struct strbuf key = {};
    size_t known = intern_count(&graph->unique_names);

    strbuf_add(&key, file_of(node), strlen(file_of(node)) + 1);

    size_t name_start = key.length;
    strbuf_add_string(&key, *node->name ? node->name : "[unnamed]");
    if (id > profile->functions.count)
        strbuf_add_string(&key, " (thread)");
    else if (id < profile->functions.count && profile->functions.items[id].is_inlined)
        strbuf_add_string(&key, " (inlined)");

    uint32_t unique;
    while ((unique = intern(&graph->unique_names, key.data, key.length)) < known)
        strbuf_printf(&key, " #%u", id);
    node->name = (const char *)intern_bytes(&graph->unique_names, unique) + name_start;
}

static int by_site(const void *left, const void *right)
{
    const struct site *a = left, *b = right;

    return COMPARE(a->node, b->node) ?: COMPARE(a->line, b->line) ?: COMPARE(a->callee, b->callee);
}

static bool counts_samples(const struct graph *graph)
{
    return graph->profile->totals.unit == UNIT_SAMPLES;
}

/* The profile's own unit comes first, since readers sort by that. */
static void print_values(struct graph *graph, const struct cost *cost)
{
    strbuf_printf(&graph->out, " %" PRIu64 " %" PRIu64 "\n",
                  counts_samples(graph) ? cost->count : cost->weight,
                  counts_samples(graph) ? cost->weight : cost->count);
}

static void print_header(struct graph *graph)
{
    const struct profile_totals *totals = &graph->profile->totals;
    const char *weight = totals->unit == UNIT_BYTES                              ? "Bytes"
                         : totals->unit == UNIT_NANOSECONDS || totals->weighs_ns ? "Nanoseconds"
                                                                                 : "Events";
    struct strbuf *out = &graph->out;

    strbuf_add_string(out, CALLGRIND_PREAMBLE);
    if (*totals->origin.command) {
        strbuf_add_string(out, "cmd: ");
        text_add_printable(out, totals->origin.command, strlen(totals->origin.command));
        strbuf_add_char(out, '\n');
    }
    header_text_add(out, graph->profile, "desc: Profile: ");
    strbuf_add_string(out, "desc: Calls: not counted; each figure is the samples in that call\n");
    strbuf_printf(out, "events: %s %s\nsummary:", counts_samples(graph) ? "Samples" : weight,
                  counts_samples(graph) ? weight : "Samples");
    print_values(graph, &graph->total);
}

static void print_cost(struct graph *graph, const struct cost *cost)
{
    const struct node *node = &graph->nodes.items[cost->site.node];
    struct strbuf *out = &graph->out;

    if (cost == graph->costs.items || cost[-1].site.node != cost->site.node) {
        strbuf_add_char(out, '\n');
        callgrind_add_name(out, &graph->modules, "ob", node->module);
        callgrind_add_name(out, &graph->files, "fl", file_of(node));
        callgrind_add_name(out, &graph->functions, "fn", node->name);
    }
    if (cost->site.callee != NO_CALLEE) {
        const struct node *callee = &graph->nodes.items[cost->site.callee];

        callgrind_add_name(out, &graph->modules, "cob", callee->module);
        if (callee->file != node->file)
            callgrind_add_name(out, &graph->files, "cfi", file_of(callee));
        callgrind_add_name(out, &graph->functions, "cfn", callee->name);
        /* After calls=0 the cost would be read as the caller's own. */
        strbuf_printf(out, "calls=%" PRIu64 " 0\n", GREATER(cost->calls, 1));
    }
    strbuf_add_unsigned(out, cost->site.line);
    print_values(graph, cost);
}

static void graph_free(struct graph *graph)
{
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->costs);
    strbuf_free(&graph->out);
    intern_free(&graph->comms);
    intern_free(&graph->sites);
    intern_free(&graph->unique_names);
    intern_free(&graph->modules);
    intern_free(&graph->files);
    intern_free(&graph->functions);
}

int profile_write_callgrind(const struct profile *profile, const struct profile_layout *layout,
                            struct output *output)
{
    CLEANUP(graph_free) struct graph graph = {profile};
    int error = 0;

    ARRAY_FOREACH (function, &profile->functions)
        ARRAY_PUSH(&graph.nodes, {function->name, function->module.path});
    ARRAY_PUSH(&graph.nodes, {"[incomplete]", NO_MODULE});
    ARRAY_FOREACH (sample, &profile->samples)
        add_sample(&graph, sample);
    for (size_t i = 0; i < graph.nodes.count; i++)
        if (graph.nodes.items[i].last)
            name_node(&graph, i);
    ARRAY_SORT(&graph.costs, by_site);

    print_header(&graph);
    for (size_t i = 0; !error && i < graph.costs.count; i++) {
        print_cost(&graph, &graph.costs.items[i]);
        error = profile_drain_if_large(output, &graph.out);
    }
    return error ?: output_drain(output, &graph.out);
}
