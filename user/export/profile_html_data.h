/* The page's data, as JSON without a '<', which page/data.js reads. */
#pragma once

#include "export/profile_layout.h"

/* Reads the source files of the hot functions. */
void page_add_data(struct strbuf *out, const struct profile *profile,
                   const struct profile_layout *layout);

/* A JSON string that is safe there, with unprintable bytes spelled out. */
void page_add_text(struct strbuf *out, const char *text);
