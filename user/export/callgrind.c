#include "export/callgrind.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"

struct writer {
    struct strbuf *out;
    struct interner modules, functions;
};

/* A name is spelt once and numbered, which also keeps one that begins with "(1)" a name. */
static void add_name(struct strbuf *out, struct interner *known, const char *key, const char *name)
{
    size_t count = intern_count(known);
    uint32_t id = intern(known, name, strlen(name));

    strbuf_printf(out, "%s=(%u)", key, id + 1);
    if (id == count) {
        strbuf_add_char(out, ' ');
        text_add_printable(out, name, strlen(name));
    }
    strbuf_add_char(out, '\n');
}

static void add_function(struct writer *writer, const struct graph_node *node, bool is_callee)
{
    add_name(writer->out, &writer->modules, is_callee ? "cob" : "ob", node->function->module.path);
    add_name(writer->out, &writer->functions, is_callee ? "cfn" : "fn", node->function->name);
}

void callgrind_write(struct strbuf *out, const struct call_graph *graph, const char *event)
{
    struct writer writer = {out};

    strbuf_printf(out,
                  "# callgrind format\nversion: 1\ncreator: sonde\npositions: line\nevents: %s\n"
                  "summary: %" PRIu64 "\n\nfl=???\n",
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
