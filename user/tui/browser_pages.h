/* What the browser says beside the table: its help, and how far to trust the profile. */
#pragma once

#include "tui/browser.h"
#include "tui/page.h"
#include "view/profile_header.h"

/* Each fills an empty page. */
void browser_help_page(struct page *page, const struct browser_key *more_keys);
void browser_header_page(struct page *page, const struct profile *profile);

/* The header in one line, with what matters most first, since a narrow screen cuts it. */
void browser_summarize(struct strbuf *out, const struct profile *profile,
                       const struct profile_header *header);
