/* A row's call tree, in the layouts of `perf report --stdio`. */
#pragma once

#include "export/profile_layout.h"
#include "os/output.h"

/* Appends a tree that was just opened, and writes `out` whenever it is large. Logs. */
int tree_text_add(struct call_tree *tree, const struct tree_layout *layout, struct strbuf *out,
                  struct output *output);
