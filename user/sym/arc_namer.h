/*
 * Stands before a namer, and turns the addresses of arcs into its frames. It waits for the end of
 * each batch, by when the sampler has sent the mappings that they lie in.
 */
#pragma once

#include "sym/namer.h"

struct arc_namer {
    struct record_sink sink;
    struct record_sink naming;
    struct namer *namer;
    struct strbuf held;
};

void arc_namer_init(struct arc_namer *arcs, struct namer *namer);
void arc_namer_free(struct arc_namer *arcs);
