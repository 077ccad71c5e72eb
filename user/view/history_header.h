/* Which times a profile from a store covers, and which it does not. */
#pragma once

#include "view/profile_header.h"

/* Appends nothing for a profile that is from a file. */
void history_header_add(struct profile_header *header, const struct profile_history *history);
/* Appends the same facts as the fields of a JSON object that is open. */
void history_add_json(struct strbuf *out, const struct profile_history *history);
