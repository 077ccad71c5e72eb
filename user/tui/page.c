#include "tui/page.h"

#include "base/cleanup.h"
#include "base/strbuf.h"

#define CONTINUATION "  "

void page_add(struct page_lines *lines, struct page_line line)
{
    line.text = alloc_string(line.text);
    ARRAY_PUSH(&lines->all, line);
}

static void show(struct page_lines *lines, struct page_line line, const char *text)
{
    line.text = alloc_string(text);
    ARRAY_PUSH(&lines->shown, line);
}

/* Breaks at spaces. A word wider than the screen scrolls sideways. */
static void show_wrapped(struct page_lines *lines, const struct page_line *line, size_t width)
{
    CLEANUP(strbuf_free) struct strbuf part = {};
    size_t used = 0;

    for (const char *at = line->text; *at;) {
        size_t spaces = strspn(at, " "), size = strcspn(at + spaces, " ");
        AUTO_FREE char *word = alloc_printf("%.*s", (int)size, at + spaces);
        size_t word_width = screen_text_width(word);

        at += spaces + size;
        if (used && used + spaces + word_width > width) {
            show(lines, *line, strbuf_string(&part));
            part.length = used = 0;
            spaces = strlen(CONTINUATION);
        }
        strbuf_add_repeated(&part, ' ', spaces);
        strbuf_add_string(&part, word);
        used += spaces + word_width;
    }
    show(lines, *line, strbuf_string(&part));
}

static void forget_shown(struct page_lines *lines)
{
    ARRAY_FOREACH (line, &lines->shown)
        free(line->text);
    ARRAY_FREE(&lines->shown);
}

static void lay_out_lines(const struct page *page, struct page_lines *lines)
{
    forget_shown(lines);
    ARRAY_FOREACH (line, &lines->all) {
        if (line->wraps)
            show_wrapped(lines, line, page->width);
        else if (!line->is_source || !page->hides_source)
            show(lines, *line, line->text);
    }
}

static void lay_out(struct page *page)
{
    if (page->width == screen_columns())
        return;
    page->width = screen_columns();
    lay_out_lines(page, &page->pinned);
    lay_out_lines(page, &page->body);
}

static void free_lines(struct page_lines *lines)
{
    forget_shown(lines);
    ARRAY_FOREACH (line, &lines->all)
        free(line->text);
    ARRAY_FREE(&lines->all);
}

void page_free(struct page *page)
{
    free_lines(&page->pinned);
    free_lines(&page->body);
    *page = (struct page){};
}

static void jump_to(struct page *page, size_t line)
{
    size_t half = (page->scroller.height ?: screen_rows() * 2 / 3) / 2;

    page->scroller.selected = line;
    page->scroller.top = line - LESSER(line, half);
}

/* Negative if line `a` comes first in the order of heat. */
static int by_heat(const struct page *page, size_t a, size_t b)
{
    return COMPARE(page->body.shown.items[b].heat, page->body.shown.items[a].heat) ?: COMPARE(a, b);
}

/* The next cooler line if `direction` is 1, or hotter if it is -1, around the ends. */
static void select_by_heat(struct page *page, int direction, bool from_selection)
{
    size_t none = page->body.shown.count, next = none, first = none;

    for (size_t i = 0; i < page->body.shown.count; i++) {
        if (!page->body.shown.items[i].heat)
            continue;
        if (first == none || direction * by_heat(page, i, first) < 0)
            first = i;
        if (from_selection && direction * by_heat(page, i, page->scroller.selected) > 0 &&
            (next == none || direction * by_heat(page, i, next) < 0))
            next = i;
    }
    if (first != none)
        jump_to(page, next != none ? next : first);
}

void page_select_hottest(struct page *page)
{
    lay_out(page);
    select_by_heat(page, 1, false);
}

bool page_find(struct page *page, const char *text)
{
    lay_out(page);
    for (size_t step = 1; step <= page->body.shown.count; step++) {
        size_t line = (page->scroller.selected + step) % page->body.shown.count;

        if (strcasestr(page->body.shown.items[line].text, text)) {
            jump_to(page, line);
            return true;
        }
    }
    return false;
}

static void select_address(struct page *page, uint64_t address)
{
    for (size_t i = 0; address && i < page->body.shown.count; i++)
        if (page->body.shown.items[i].address == address)
            return jump_to(page, i);
}

static void toggle_source(struct page *page)
{
    uint64_t address = 0;

    for (size_t i = page->scroller.selected; !address && i < page->body.shown.count; i++)
        address = page->body.shown.items[i].address;
    page->hides_source = !page->hides_source;
    lay_out_lines(page, &page->body);
    page->scroller.selected = 0;
    select_address(page, address);
}

void page_handle_key(struct page *page, int key)
{
    lay_out(page);
    if (scroller_move(&page->scroller, key, page->body.shown.count) ||
        page->scroller.selected >= page->body.shown.count)
        return;
    if (key == 'H')
        select_by_heat(page, 1, false);
    else if (key == '\t' || key == SCREEN_BACK_TAB)
        select_by_heat(page, key == '\t' ? 1 : -1, true);
    else if (key == SCREEN_ENTER)
        select_address(page, page->body.shown.items[page->scroller.selected].target);
    else if (key == 's')
        toggle_source(page);
}

void page_draw(struct page *page, size_t first_row, size_t height)
{
    struct scroller *scroller = &page->scroller;

    lay_out(page);

    size_t pinned = LESSER(page->pinned.shown.count, height / 2), count = page->body.shown.count;
    height -= pinned;
    /* Without a cursor, each key moves the window. */
    if (!page->has_cursor)
        scroller->top = scroller->selected =
            LESSER(scroller->selected, count - LESSER(count, height));
    scroller_fit(scroller, count, height);

    for (size_t i = 0; i < pinned; i++)
        scroller_draw_line(scroller, first_row++, page->pinned.shown.items[i].style,
                           page->pinned.shown.items[i].text);
    for (size_t i = scroller->top; i < LESSER(count, scroller->top + height); i++) {
        const struct page_line *line = &page->body.shown.items[i];
        bool is_selected = page->has_cursor && i == scroller->selected;

        scroller_draw_line(scroller, first_row++, is_selected ? STYLE_SELECTED : line->style,
                           line->text);
    }
}
