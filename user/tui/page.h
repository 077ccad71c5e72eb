/* Text to read in front of the table. It owns its lines, so it outlasts the profile it is about. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "tui/scroller.h"

struct page_line {
    char *text;
    enum screen_style style;
    bool wraps;
    bool is_source;           /* can be hidden */
    uint64_t heat;            /* orders the lines that Tab visits; 0 for the others */
    uint64_t address, target; /* Enter goes from a line to the one at its target; or 0 */
};

struct page_lines {
    ARRAY(struct page_line) all;
    ARRAY(struct page_line) shown; /* wrapped to the screen's width */
};

/* All zeroes is an empty one. */
struct page {
    struct page_lines pinned; /* above the others, and never scrolled away */
    struct page_lines body;
    struct scroller scroller;
    bool has_cursor;
    bool hides_source;
    size_t width; /* that `shown` was made for */
};

/* Copies the text. */
void page_add(struct page_lines *lines, struct page_line line);
void page_free(struct page *page);

void page_select_hottest(struct page *page);
/* Selects the next line that holds the text, in any letter case. Returns whether there is one. */
bool page_find(struct page *page, const char *text);
void page_handle_key(struct page *page, int key);
void page_draw(struct page *page, size_t first_row, size_t height);
