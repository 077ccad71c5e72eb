/* The page's data, as JSON without a '<', which page/data.js reads. */
#pragma once

#include "export/profile_layout.h"

/* Reads the source files of the hot functions. */
void page_add_data(struct strbuf *out, const struct profile *profile,
                   const struct profile_layout *layout);
