/* A call tree as a list of its paths. */
#pragma once

#include "view/call_tree.h"

struct call_chain {
    uint64_t weight, samples;
    uint32_t path, depth; /* for call_tree_function_at() */
};

struct call_chains {
    ARRAY(struct call_chain) list;
};

/* Lists the distinct paths of at least `least` weight in a tree just opened, heaviest first. */
void call_chains_find(struct call_chains *chains, struct call_tree *tree, double least);
void call_chains_free(struct call_chains *chains);
