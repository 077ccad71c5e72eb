/* Extended regular expressions that a user types. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/strbuf.h"

/*
 * For regexec without subexpressions. It refuses what the C library would take minutes or
 * gigabytes for, or would read in another way than Perl does. `why` gets the cause and a remedy.
 */
bool pattern_compile(regex_t *pattern, const char *text, struct strbuf *why);
