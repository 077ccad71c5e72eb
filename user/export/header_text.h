/* A profile's header, for a format that has comments. */
#pragma once

#include "profile/profile.h"

/* Appends each line that is not empty, after `prefix`. */
void header_text_add(struct strbuf *out, const struct profile *profile, const char *prefix);
