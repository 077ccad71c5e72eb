/* A function's source and instructions as a page. */
#pragma once

#include "tui/page.h"
#include "view/annotation.h"

/* Fills an empty page, and selects its hottest line. */
void annotation_page_make(struct page *page, const struct profile *profile, uint32_t function,
                          const struct annotation_options *options);
