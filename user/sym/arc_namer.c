#include "sym/arc_namer.h"

#include "record/build.h"
#include "sonde/arc_record.h"

static struct arc_namer *arcs_of(struct record_sink *sink)
{
    return CONTAINER_OF(sink, struct arc_namer, sink);
}

static int name_arc(struct record_sink *sink, const struct record_header *record)
{
    struct namer *namer = CONTAINER_OF(sink, struct arc_namer, naming)->namer;

    if (record->kind != RECORD_RAW_ARC)
        return namer->next->accept(namer->next, record);

    const struct address_space *space = processes_space_of(&namer->processes, record->pid);
    struct arc_record arc = *(const struct arc_record *)record;

    arc.header.kind = RECORD_ARC;
    for (size_t i = 0; i < ARC_POINT_COUNT; i++) {
        const struct mapping *mapping = address_space_find(space, arc.points[i], record->time);

        arc.points[i] = mapping || i == ARC_CALLEE
                            ? catalog_user_frame(&namer->catalog, mapping, arc.points[i]).id
                            : ARC_NO_POINT;
    }
    return namer_send_definitions(namer) ?: namer->next->accept(namer->next, &arc.header);
}

static int name_held(struct arc_namer *arcs)
{
    int error = record_send_all(arcs->held.data, arcs->held.length, &arcs->naming);

    arcs->held.length = 0;
    return error;
}

static int accept_record(struct record_sink *sink, const struct record_header *record)
{
    struct arc_namer *arcs = arcs_of(sink);

    if (record->kind != RECORD_RAW_ARC && record->kind != RECORD_ARC_CALLS)
        return arcs->namer->sink.accept(&arcs->namer->sink, record);
    strbuf_add(&arcs->held, record, record->size);
    return 0;
}

static int start_next(struct record_sink *sink)
{
    return sink_step(&arcs_of(sink)->namer->sink, start);
}

static int flush_next(struct record_sink *sink)
{
    return name_held(arcs_of(sink)) ?: sink_step(&arcs_of(sink)->namer->sink, flush);
}

static int finish_next(struct record_sink *sink)
{
    return name_held(arcs_of(sink)) ?: sink_step(&arcs_of(sink)->namer->sink, finish);
}

void arc_namer_init(struct arc_namer *arcs, struct namer *namer)
{
    *arcs = (struct arc_namer){
        .sink = {start_next, accept_record, flush_next, .finish = finish_next},
        .naming.accept = name_arc,
        .namer = namer,
    };
}

void arc_namer_free(struct arc_namer *arcs)
{
    strbuf_free(&arcs->held);
}
