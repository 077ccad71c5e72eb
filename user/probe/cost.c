#include "probe/cost.h"

static struct cost_source *sources;

void cost_source_register(struct cost_source *source)
{
    source->next = sources;
    sources = source;
}

void cost_source_remove(struct cost_source *source)
{
    struct cost_source **link = &sources;

    while (*link && *link != source)
        link = &(*link)->next;
    if (*link)
        *link = source->next;
}

void cost_add_all(struct cost_sums *sums)
{
    for (struct cost_source *source = sources; source; source = source->next)
        source->add(source, sums);
}

void cost_advise_all(struct strbuf *out)
{
    for (struct cost_source *source = sources; source; source = source->next)
        if (source->advise)
            source->advise(source, out);
}
