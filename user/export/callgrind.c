#include "export/callgrind.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "export/callgrind_names.h"

struct writer {
    struct strbuf *out;
    struct interner modules, functions;
};

static void add_function(struct writer *writer, const struct graph_node *node, bool is_callee)
{
    callgrind_add_name(writer->out, &writer->modules, is_callee ? "cob" : "ob",
                       node->function->module.path);
    callgrind_add_name(writer->out, &writer->functions, is_callee ? "cfn" : "fn",
                       node->function->name);
}

void callgrind_write(struct strbuf *out, const struct call_graph *graph, const char *event)
{
    struct writer writer = {out};

    strbuf_printf(
        out, CALLGRIND_PREAMBLE "events: %s\nsummary: %" PRIu64 "\n\nfl=" CALLGRIND_NO_FILE "\n",
        event, graph->time);
    ARRAY_FOREACH (node, &graph->nodes) {
        if (!node->function || node->is_hidden || !graph_node_is_used(node))
            continue;
        strbuf_add_char(out, '\n');
        add_function(&writer, node, false);
        strbuf_printf(out, "0 %" PRIu64 "\n", node->time.self);
        ARRAY_FOREACH (index, &node->callees) {
            const struct graph_arc *arc = &graph->arcs.items[*index];

            if (graph->nodes.items[arc->callee].is_hidden)
                continue;
            add_function(&writer, &graph->nodes.items[arc->callee], true);
            /* After calls=0 the cost would be read as the caller's own. */
            strbuf_printf(out, "calls=%" PRIu64 " 0\n0 %" PRIu64 "\n", GREATER(arc->calls, 1),
                          arc->caller == arc->callee ? 0 : arc->time.total);
        }
    }
    intern_free(&writer.modules);
    intern_free(&writer.functions);
}
