/* The arguments and variables of one hit. */
#pragma once

#include "probe/breakpoint_set.h"

/* Appends "(ARGUMENTS) NAME=VALUE", or the fields of an open JSON object. */
void hit_values_print(struct strbuf *out, const struct breakpoint *breakpoint,
                      const struct hit_record *hit, struct decode_style style, bool json);
