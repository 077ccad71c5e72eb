/* The lines of a callgrind file that name its objects, files and functions. */
#pragma once

#include "base/intern.h"
#include "base/strbuf.h"

#define CALLGRIND_PREAMBLE "# callgrind format\nversion: 1\ncreator: sonde\npositions: line\n"
#define CALLGRIND_NO_FILE "???"

/* Adds "KEY=(N) NAME". `known` holds the names of that kind that have been spelt so far. */
void callgrind_add_name(struct strbuf *out, struct interner *known, const char *key,
                        const char *name);
