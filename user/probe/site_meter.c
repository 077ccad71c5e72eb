#include "probe/site_meter.h"

#include <string.h>

#define NAMED_MAX 5
/* Naming stops once the functions named make up this much of the cost. */
#define NAMED_PERCENT 90

struct function_cost {
    const char *name;
    bool is_import;
    uint64_t ns;
};

typedef ARRAY(struct function_cost) function_costs;

static enum cost_unit unit_of(const struct call_site *site)
{
    return site->flags & SITE_STEPPED ? COST_STEP : COST_TRAP;
}

static void count_hits(const struct visited_site *visited, void *context)
{
    struct cost_sums *sums = context;

    sums->events[unit_of(visited->site)] += visited->site->hits;
}

static void add_cost(struct cost_source *source, struct cost_sums *sums)
{
    placer_visit_sites(CONTAINER_OF(source, struct site_meter, source)->placer, count_hits, sums);
}

/* Names are the plan's own strings, so a place is told from an import of its name by address. */
static bool is_import(const struct visited_site *visited)
{
    ARRAY_FOREACH (place, &visited->file->request.places)
        if (place->name == visited->function)
            return false;
    return true;
}

static void list_site(const struct visited_site *visited, void *context)
{
    const struct call_site *site = visited->site;

    if (site->hits)
        ARRAY_PUSH((function_costs *)context, {visited->function, is_import(visited),
                                               site->hits * unit_cost_ns(unit_of(site))});
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_cost *a = left, *b = right;

    return COMPARE(a->is_import, b->is_import) ?: strcmp(a->name, b->name);
}

static int compare_costs(const void *left, const void *right)
{
    const struct function_cost *a = left, *b = right;

    return COMPARE(b->ns, a->ns) ?: compare_functions(a, b);
}

/* Returns the total. */
static uint64_t rank_functions(const struct placer *placer, function_costs *costs)
{
    uint64_t total_ns = 0;
    size_t kept = 0;

    placer_visit_sites(placer, list_site, costs);
    ARRAY_SORT(costs, compare_functions);
    ARRAY_FOREACH (cost, costs) {
        total_ns += cost->ns;
        if (kept && !compare_functions(&costs->items[kept - 1], cost))
            costs->items[kept - 1].ns += cost->ns;
        else
            costs->items[kept++] = *cost;
    }
    costs->count = kept;
    ARRAY_SORT(costs, compare_costs);
    return total_ns;
}

static void add_shell_word(struct strbuf *out, const char *prefix, const char *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:@";

    if (!name[strspn(name, plain)]) {
        strbuf_printf(out, " %s%s", prefix, name);
        return;
    }
    strbuf_printf(out, " %s'", prefix);
    for (; *name; name++)
        strbuf_printf(out, *name == '\'' ? "'\\'%c" : "%c", *name);
    strbuf_printf(out, "'");
}

static void advise(struct cost_source *source, struct strbuf *out)
{
    const struct site_meter *meter = CONTAINER_OF(source, struct site_meter, source);
    const struct placer_client *client = meter->client;
    function_costs costs = {};
    uint64_t total_ns = rank_functions(meter->placer, &costs), named_ns = 0;
    size_t count = 0;

    while (count < LESSER(costs.count, (size_t)NAMED_MAX) &&
           named_ns * 100 < total_ns * NAMED_PERCENT)
        named_ns += costs.items[count++].ns;
    if (count)
        strbuf_printf(out, "; to save %d%% of the uprobes' cost, %s",
                      (int)(named_ns * 100 / total_ns),
                      client->leave_out_place || client->leave_out_import ? "add" : "leave out");
    for (size_t i = 0; i < count; i++) {
        const struct function_cost *cost = &costs.items[i];
        const char *flag = cost->is_import ? client->leave_out_import : client->leave_out_place;

        add_shell_word(out, flag ?: "", cost->name);
    }
    ARRAY_FREE(&costs);
}

void site_meter_open(struct site_meter *meter, const struct placer *placer,
                     const struct placer_client *client)
{
    *meter = (struct site_meter){{add_cost, advise}, placer, client};
    cost_source_register(&meter->source);
}

void site_meter_close(struct site_meter *meter)
{
    cost_source_remove(&meter->source);
}
