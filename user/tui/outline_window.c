#include "tui/outline_window.h"

#include <inttypes.h>

#include "base/cleanup.h"

#define GAP "  "
#define AMOUNT_WIDTH 12
/* A longer cell pushes its own row aside, rather than every row's next column off the screen. */
#define MAX_PADDED_WIDTH 64

/* Columns only grow, so they hold still, yet a long name far below takes no room from the top. */
static void widen_columns(struct outline_window *window, const struct sort_keys *sort,
                          const struct function_row *row)
{
    CLEANUP(strbuf_free) struct strbuf cell = {};

    for (size_t i = 0; i + 1 < sort->count; i++) {
        cell.length = 0;
        function_row_add_cell(&cell, row, sort->keys[i]);

        size_t width = screen_text_width(strbuf_string(&cell));
        width = GREATER(width, strlen(sort_key_title(sort->keys[i])));
        window->widths[i] = GREATER(window->widths[i], LESSER(width, MAX_PADDED_WIDTH));
    }
}

/* Returns how many lines it went. */
static size_t step(struct outline *outline, struct outline_line **line, bool down, size_t count)
{
    size_t taken = 0;

    for (; taken < count; taken++) {
        struct outline_line *next =
            down ? outline_next(outline, *line) : outline_previous(outline, *line);

        if (!next)
            break;
        *line = next;
    }
    return taken;
}

static void skip_to_row(struct outline *outline, bool down)
{
    size_t number = outline_row_number(outline);

    if (number)
        number = down ? number + 1 : number - !outline->selected->parent;
    if (number && number <= outline->lines.count)
        outline_select(outline, &outline->lines.items[number - 1]);
}

bool outline_window_move(struct outline_window *window, struct outline *outline, int key)
{
    struct outline_line *line = outline->selected;
    size_t page = GREATER(window->scroller.height, 1);

    if (key == '\t' || key == SCREEN_BACK_TAB) {
        skip_to_row(outline, key == '\t');
        return true;
    }
    /* From the middle of a list that is two pages long, a key's effect can be read off. */
    window->scroller.selected = window->scroller.top = page;
    if (!scroller_move(&window->scroller, key, 2 * page + 1))
        return false;

    bool down = window->scroller.selected > page;
    size_t distance = down ? window->scroller.selected - page : page - window->scroller.selected;
    if (!line || !distance)
        return true;
    if (key == SCREEN_HOME) {
        line = NULL;
    } else if (key == SCREEN_END) {
        line = outline_last(outline);
        window->offset = page;
    } else if (step(outline, &line, down, distance) == 1 && distance == 1) {
        window->offset = down ? window->offset + 1 : GREATER(window->offset, 1) - 1;
    }
    outline_select(outline, line);
    return true;
}

/* Pads what was appended since `start`. */
static void pad(struct strbuf *out, size_t start, size_t width)
{
    size_t used = screen_text_width(strbuf_string(out) + start);

    strbuf_add_repeated(out, ' ', width - LESSER(width, used));
}

static bool counts_samples(const struct profile_totals *totals)
{
    return totals->unit == UNIT_SAMPLES && !totals->unknown.counts;
}

static void add_amount(struct strbuf *out, const struct outline *outline, uint64_t samples,
                       uint64_t weight)
{
    const struct profile_totals *totals = &outline->rows.profile->totals;
    CLEANUP(strbuf_free) struct strbuf amount = {};

    if (counts_samples(totals))
        strbuf_add_unsigned(&amount, samples);
    else
        profile_format_value(totals, weight, &amount);
    strbuf_printf(out, "%*s", AMOUNT_WIDTH, strbuf_string(&amount));
}

static void add_titles(struct strbuf *out, const struct outline_window *window,
                       const struct function_rows *rows)
{
    strbuf_add_string(out, rows->children ? "  Children     Self" : "  Overhead");
    if (window->shows_amounts)
        strbuf_printf(out, "%*s", AMOUNT_WIDTH,
                      counts_samples(&rows->profile->totals) ? "Samples" : "Own amount");
    for (size_t i = 0; i < rows->sort.count; i++)
        strbuf_printf(out, GAP "%-*s", (int)window->widths[i], sort_key_title(rows->sort.keys[i]));
}

static void add_row(struct strbuf *out, const struct outline_window *window,
                    const struct outline *outline, const struct function_row *row)
{
    if (outline->rows.children)
        strbuf_printf(out, "%8.2f%%", percent_of(row->total_weight, outline_whole(outline)));
    strbuf_printf(out, "%8.2f%%", percent_of(row->self_weight, outline_whole(outline)));
    if (window->shows_amounts)
        add_amount(out, outline, row->self_samples, row->self_weight);
    for (size_t i = 0; i < outline->rows.sort.count; i++) {
        size_t start = out->length + strlen(GAP);

        strbuf_add_string(out, GAP);
        function_row_add_cell(out, row, outline->rows.sort.keys[i]);
        pad(out, start, window->widths[i]);
    }
}

static void add_call(struct strbuf *out, const struct outline_window *window,
                     const struct outline *outline, const struct outline_line *line)
{
    const struct call_node *node = &line->tree->nodes.items[line->node];

    if (line->continues) {
        strbuf_add_repeated(out, ' ', strlen("100.00%") + window->shows_amounts * AMOUNT_WIDTH);
    } else {
        strbuf_printf(out, "%6.2f%%", percent_of(node->weight, outline_whole(outline)));
        if (window->shows_amounts)
            add_amount(out, outline, node->samples, node->weight);
    }
    strbuf_add_char(out, ' ');
    call_tree_add_name(out, line->tree, line->node);
}

static void draw_line(struct outline_window *window, struct outline *outline,
                      struct outline_line *line, size_t screen_row)
{
    CLEANUP(strbuf_free) struct strbuf text = {};
    const char *mark = outline_is_unfolded(outline, line)  ? line->continues ? " " : "-"
                       : outline_can_unfold(outline, line) ? "+"
                                                           : " ";
    uint64_t weight =
        line->parent ? line->tree->nodes.items[line->node].weight : line->row->total_weight;

    strbuf_add_repeated(&text, ' ', 2 * (size_t)line->indent);
    strbuf_add_string(&text, mark);

    size_t share_end = text.length + strlen(line->parent ? "100.00%" : "  100.00%");
    if (line->parent)
        add_call(&text, window, outline, line);
    else
        add_row(&text, window, outline, line->row);
    scroller_draw_line(&window->scroller, screen_row,
                       line == outline->selected ? STYLE_SELECTED : STYLE_PLAIN,
                       strbuf_string(&text));
    if (line != outline->selected && share_end > window->scroller.left)
        screen_restyle(screen_row, share_end - window->scroller.left,
                       screen_style_of_share(percent_of(weight, outline_whole(outline))));
}

/* Returns the first line in view, with the selection as near to where it was as the ends allow. */
static struct outline_line *place(struct outline_window *window, struct outline *outline,
                                  size_t height)
{
    struct outline_line *first = outline->selected, *last = first;

    if (!first || !height)
        return NULL;

    size_t below = step(outline, &last, true, height - 1 - LESSER(window->offset, height - 1));
    window->offset = step(outline, &first, false, height - 1 - below);
    return first;
}

void outline_window_draw(struct outline_window *window, struct outline *outline, size_t first_row,
                         size_t height)
{
    CLEANUP(strbuf_free) struct strbuf titles = {};
    ARRAY(struct outline_line *) lines = {};
    bool has_titles = height > 1;

    height -= has_titles;
    window->scroller.height = height;
    window->scroller.widest = 0;
    outline_trim(outline);
    for (struct outline_line *line = place(window, outline, height); line && lines.count < height;
         line = outline_next(outline, line)) {
        ARRAY_PUSH(&lines, line);
        widen_columns(window, &outline->rows.sort, line->row);
    }

    add_titles(&titles, window, &outline->rows);
    if (has_titles)
        scroller_draw_line(&window->scroller, first_row++, STYLE_HEADING, strbuf_string(&titles));
    if (height && !lines.count)
        screen_line(first_row, STYLE_PLAIN,
                    outline->rows.rows.count ? "  No row matches." : "  No samples.", 0);
    ARRAY_FOREACH (line, &lines)
        draw_line(window, outline, *line, first_row++);
    ARRAY_FREE(&lines);
}
