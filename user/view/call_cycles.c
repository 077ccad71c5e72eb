/* Tarjan's strongly connected components, without recursion, since a target sets the depth. */
#include "base/cleanup.h"
#include "view/call_graph.h"

struct visit {
    uint32_t order; /* from 1 */
    uint32_t lowest;
    uint32_t next_arc;
    bool is_open;
};

struct search {
    struct call_graph *graph;
    struct visit *visits;
    index_list path, open;
    uint32_t visited;
    unsigned cycles;
};

static void enter(struct search *search, uint32_t node)
{
    search->visited++;
    search->visits[node] = (struct visit){search->visited, search->visited, .is_open = true};
    ARRAY_PUSH(&search->path, node);
    ARRAY_PUSH(&search->open, node);
}

static void close_component(struct search *search, uint32_t root)
{
    struct call_graph *graph = search->graph;
    struct graph_node cycle = {.cycle = NO_NODE};

    for (uint32_t node = NO_NODE; node != root;) {
        node = search->open.items[--search->open.count];
        search->visits[node].is_open = false;
        if (node == root && !cycle.members.count)
            return;
        graph->nodes.items[node].cycle = graph->nodes.count;
        ARRAY_PUSH(&cycle.members, node);
    }
    cycle.number = ++search->cycles;
    ARRAY_PUSH(&graph->nodes, cycle);
}

static void step(struct search *search)
{
    uint32_t node = search->path.items[search->path.count - 1];
    const index_list *callees = &search->graph->nodes.items[node].callees;
    struct visit *visit = &search->visits[node];

    if (visit->next_arc < callees->count) {
        uint32_t callee = search->graph->arcs.items[callees->items[visit->next_arc]].callee;

        /* The arc is taken up again once its callee is done. */
        if (!search->visits[callee].order) {
            enter(search, callee);
            return;
        }
        if (search->visits[callee].is_open)
            visit->lowest = LESSER(visit->lowest, search->visits[callee].lowest);
        visit->next_arc++;
        return;
    }
    search->path.count--;
    if (visit->lowest == visit->order)
        close_component(search, node);
}

void call_graph_find_cycles(struct call_graph *graph)
{
    size_t functions = graph->nodes.count;
    AUTO_FREE struct visit *visits = alloc_zeroed(functions + 1, sizeof(*visits));
    struct search search = {graph, visits};

    for (size_t node = 0; node < functions; node++) {
        if (!visits[node].order)
            enter(&search, node);
        while (search.path.count)
            step(&search);
    }
    ARRAY_FREE(&search.path);
    ARRAY_FREE(&search.open);
}
