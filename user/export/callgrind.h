/* Callgrind's format, for callgrind_annotate and KCachegrind. */
#pragma once

#include "view/call_graph.h"

/* `event` is one word that names the unit. Hidden functions are left out. */
void callgrind_write(struct strbuf *out, const struct call_graph *graph, const char *event);
