/*
 * Rules for code that no table describes, found by following its instructions. A trial assumes a
 * frame's shape at one address and follows every path from there. It is kept only if nothing
 * contradicts it and, unless something calls that address, if something confirms it.
 */
#pragma once

#include "unwind/gaps.h"

/* Of one binary. A gap that does not fit in what is left of this gets no rules. */
#define DERIVE_MAX_BYTES (4 << 20)

void derive_rules(const struct binary *binary, const struct gaps *gaps,
                  struct table_builder *builder);
