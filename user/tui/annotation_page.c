#include "tui/annotation_page.h"

#include "base/cleanup.h"

static void add_share(struct strbuf *out, uint64_t value, uint64_t whole)
{
    if (value)
        strbuf_printf(out, "%7.2f%% ", percent_of(value, whole));
    else
        strbuf_printf(out, "%9s", "");
}

static void add_row(struct page *page, const struct annotation *annotation,
                    const struct annotation_row *row)
{
    CLEANUP(strbuf_free) struct strbuf text = {};
    struct annotation_costs costs = row->has_costs ? row->costs : (struct annotation_costs){};
    uint64_t with_callees = costs.own.value + costs.callees.value;
    struct page_line line = {.heat = annotation->needs_callees ? with_callees : costs.own.value};

    add_share(&text, with_callees, annotation_whole(annotation, true));
    add_share(&text, costs.own.value, annotation_whole(annotation, false));
    strbuf_add_string(&text, "| ");
    annotation_row_describe(row, &text);
    line.text = (char *)strbuf_string(&text);
    line.style = screen_style_of_share(
        percent_of(line.heat, annotation_whole(annotation, annotation->needs_callees)));
    if (row->kind == ANNOTATION_INSTRUCTION) {
        line.address = row->address;
        line.target = row->target;
    } else if (!row->has_costs) {
        line.style = STYLE_SOURCE;
        line.is_source = row->kind == ANNOTATION_SOURCE && annotation->has_instructions;
    }
    page_add(&page->body, line);
}

static void add_heading(struct page *page, const struct profile *profile,
                        const struct annotation *annotation)
{
    const struct profile_function *function = &profile->functions.items[annotation->function];
    CLEANUP(strbuf_free) struct strbuf text = {};

    ARRAY_FOREACH (note, &annotation->notes)
        page_add(&page->pinned, (struct page_line){(char *)*note, STYLE_WARNING, .wraps = true});
    profile_format_value(&profile->totals, annotation->total, &text);
    strbuf_add_string(&text, " with children and ");
    profile_format_value(&profile->totals, annotation->costs.own.value, &text);
    strbuf_add_string(&text, " of its own");
    page_add(&page->pinned, (struct page_line){(char *)strbuf_string(&text)});

    text.length = 0;
    strbuf_printf(&text, "Children     Self | %s%s  %s", function->name,
                  function->is_inlined ? " (inlined)" : "", function->module.path);
    page_add(&page->pinned, (struct page_line){(char *)strbuf_string(&text), STYLE_HEADING});
}

void annotation_page_make(struct page *page, const struct profile *profile, uint32_t function,
                          const struct annotation_options *options)
{
    CLEANUP(annotation_free) struct annotation annotation = {};

    annotations_make(&annotation, profile, &function, 1, options);
    add_heading(page, profile, &annotation);
    ARRAY_FOREACH (row, &annotation.rows)
        add_row(page, &annotation, row);
    page->has_cursor = true;
    page_select_hottest(page);
}
