#include "tui/outline.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cleanup.h"
#include "profile/filter.h"
#include "tui/row_samples.h"

#define MAX_OPEN_TREES 128

/* What the user asked of a line. The latest request that covers a line decides. */
struct fold {
    uint64_t when, deep_when;
    bool unfolds, deep_unfolds;
};

static uint64_t name_of(const struct outline *outline, struct outline_line *line)
{
    if (line->name)
        return line->name;

    CLEANUP(strbuf_free) struct strbuf text = {};
    const struct profile_function *function = outline_function(outline, line);

    if (line->parent)
        call_tree_add_name(&text, line->tree, line->node);
    for (size_t i = 0; !line->parent && i < outline->rows.sort.count; i++) {
        function_row_add_cell(&text, line->row, outline->rows.sort.keys[i]);
        strbuf_add_char(&text, '\0');
    }
    strbuf_add_string(&text, function ? function->module.path : "");
    line->name = XXH3_64bits_withSeed(strbuf_string(&text), text.length,
                                      line->parent ? line->parent->name + outline->callees : 0);
    return line->name;
}

const struct profile_function *outline_function(const struct outline *outline,
                                                const struct outline_line *line)
{
    if (!line->parent)
        return sort_keys_have(&outline->rows.sort, SORT_SYMBOL) ? line->row->function : NULL;

    uint32_t function = line->tree->nodes.items[line->node].function;
    return function == CALL_TREE_INCOMPLETE ? NULL
                                            : &outline->rows.profile->functions.items[function];
}

static void query(struct outline *outline, struct function_rows *rows,
                  const struct profile *profile, bool with_samples)
{
    struct row_query query = {
        .sort = outline->sort,
        .children = outline->children && profile->totals.has_stacks,
        .keeps = zoom_drops_samples(&outline->zoom) ? zoom_keeps_sample : NULL,
        .context = &outline->zoom,
        .with_samples = with_samples,
    };

    function_rows_query(rows, profile, &query);
}

/* The same query numbers its rows in the same way. */
static void list_all_samples(struct outline *outline)
{
    if (outline->rows.sample_starts)
        return;

    CLEANUP(function_rows_free) struct function_rows again = {};

    query(outline, &again, outline->rows.profile, true);
    outline->rows.sample_starts = TAKE(again.sample_starts);
    outline->rows.samples = TAKE(again.samples);
}

static void open_tree(struct outline *outline, struct outline_line *line)
{
    /* A function's own samples have no callees, so they are shown from the top down instead. */
    enum call_direction downward =
        outline->rows.children ? CALL_TREE_CALLEES : CALL_TREE_FROM_ENTRY;
    enum call_direction direction = outline->callees ? downward : CALL_TREE_CALLERS;
    CLEANUP(row_samples_free) struct row_samples samples = {};

    /* With every row unfolded, one pass for them all is cheaper than a pass for each. */
    if (outline->unfolds_all)
        list_all_samples(outline);
    row_samples_find(&samples, &outline->rows, line->row, &outline->zoom);
    line->tree = NEW(struct call_tree);
    outline->open_trees++;
    call_tree_open(line->tree, &samples.rows, &samples.row, direction);

    const struct call_node *root = call_tree_expand(line->tree, CALL_TREE_ROOT);
    bool repeats_row = direction != CALL_TREE_FROM_ENTRY && root->child_count == 1 &&
                       outline_function(outline, line);
    line->node = repeats_row ? root->first_child : CALL_TREE_ROOT;
}

static void find_children(struct outline *outline, struct outline_line *line)
{
    if (line->knows_children || !outline->rows.profile->totals.has_stacks)
        return;
    name_of(outline, line);
    if (!line->tree)
        open_tree(outline, line);

    const struct call_node *node = call_tree_expand(line->tree, line->node);
    line->knows_children = true;
    line->child_count = node->child_count;
    line->children = alloc_zeroed(node->child_count, sizeof(*line->children));
    for (uint32_t i = 0; i < node->child_count; i++) {
        struct outline_line *child = &line->children[i];

        *child = (struct outline_line){line->row, line, line->tree, node->first_child + i};
        child->continues = line->parent && node->child_count == 1 && !node->own_weight;
        child->indent = line->indent + !child->continues;
    }
}

/* Without recursion, since an imported stack may be of any depth. */
static void forget_children(struct outline_line *row)
{
    for (struct outline_line *line = row; line;) {
        if (line->child_count) {
            line = &line->children[--line->child_count];
            continue;
        }
        free(TAKE(line->children));
        line = line->parent;
    }
    if (row->tree)
        call_tree_free(row->tree);
    free(row->tree);
}

static void forget_lines(struct outline *outline)
{
    ARRAY_FOREACH (line, &outline->lines)
        forget_children(line);
    outline->lines.count = outline->open_trees = outline->rows_below_limit = 0;
    outline->selected = NULL;
}

bool outline_can_unfold(struct outline *outline, struct outline_line *line)
{
    if (!line->parent && !line->knows_children)
        return outline->rows.profile->totals.has_stacks;
    find_children(outline, line);
    return line->child_count;
}

bool outline_is_unfolded(struct outline *outline, struct outline_line *line)
{
    const struct fold *own = idmap_get(&outline->folds, name_of(outline, line));
    uint64_t latest = own ? own->when : 0;
    /* A run of calls without a branch unfolds as one. */
    bool unfolds = own ? own->unfolds : outline->unfolds_all || line->continues;

    for (const struct outline_line *above = line->parent; above; above = above->parent) {
        const struct fold *fold = idmap_get(&outline->folds, above->name);

        if (fold && fold->deep_when > latest) {
            latest = fold->deep_when;
            unfolds = fold->deep_unfolds || line->continues;
        }
    }
    if (unfolds)
        find_children(outline, line);
    return unfolds && line->child_count;
}

static struct outline_line *first_sibling(struct outline *outline, struct outline_line *line)
{
    return line->parent ? line->parent->children : outline->lines.items;
}

struct outline_line *outline_next(struct outline *outline, struct outline_line *line)
{
    if (outline_is_unfolded(outline, line))
        return line->children;
    for (; line; line = line->parent) {
        size_t siblings = line->parent ? line->parent->child_count : outline->lines.count;

        if (line + 1 < first_sibling(outline, line) + siblings)
            return line + 1;
    }
    return NULL;
}

static struct outline_line *last_beneath(struct outline *outline, struct outline_line *line)
{
    while (outline_is_unfolded(outline, line))
        line = &line->children[line->child_count - 1];
    return line;
}

struct outline_line *outline_previous(struct outline *outline, struct outline_line *line)
{
    return line == first_sibling(outline, line) ? line->parent : last_beneath(outline, line - 1);
}

struct outline_line *outline_last(struct outline *outline)
{
    size_t count = outline->lines.count;

    return count ? last_beneath(outline, &outline->lines.items[count - 1]) : NULL;
}

void outline_select(struct outline *outline, struct outline_line *line)
{
    outline->selected = line ?: outline->lines.count ? outline->lines.items : NULL;
    outline->wanted.count = 0;
    for (; line; line = line->parent)
        ARRAY_PUSH(&outline->wanted, name_of(outline, line));
}

/* Selects as much of the user's choice as is shown, and keeps wanting the rest. */
static void find_selection(struct outline *outline)
{
    struct outline_line *line = outline->lines.items;
    size_t count = outline->lines.count;

    outline->selected = count ? line : NULL;
    for (size_t level = outline->wanted.count; level--;) {
        for (; count && name_of(outline, line) != outline->wanted.items[level]; count--)
            line++;
        if (!count)
            return;
        outline->selected = line;
        if (!level || !outline_is_unfolded(outline, line))
            return;
        count = line->child_count;
        line = line->children;
    }
}

void outline_fold(struct outline *outline, bool unfolds, bool deeply)
{
    uint64_t name = name_of(outline, outline->selected);
    struct fold *fold = idmap_get(&outline->folds, name);

    if (!fold)
        idmap_put(&outline->folds, name, fold = NEW(struct fold));
    fold->when = ++outline->fold_count;
    fold->unfolds = unfolds;
    if (deeply) {
        fold->deep_when = fold->when;
        fold->deep_unfolds = unfolds;
    }
    outline_select(outline, outline->selected);
}

void outline_fold_all(struct outline *outline, bool unfolds)
{
    idmap_clear(&outline->folds, free);
    outline->unfolds_all = unfolds;
    find_selection(outline);
}

uint64_t outline_whole(const struct outline *outline)
{
    return zoom_drops_samples(&outline->zoom) ? outline->rows.weight
                                              : profile_base_weight(outline->rows.profile);
}

static bool is_found(struct outline *outline, const struct function_row *row, struct strbuf *text)
{
    const struct sort_keys *sort = &outline->rows.sort;

    if (!outline->search.length)
        return true;
    text->length = 0;
    if (sort_keys_have(sort, SORT_SYMBOL))
        function_add_name(text, row->function);
    else
        for (size_t i = 0; i < sort->count; i++) {
            function_row_add_cell(text, row, sort->keys[i]);
            strbuf_add_char(text, '\n');
        }
    return strcasestr(strbuf_string(text), strbuf_string(&outline->search));
}

void outline_refilter(struct outline *outline)
{
    CLEANUP(strbuf_free) struct strbuf scratch = {};
    uint64_t whole = outline_whole(outline);

    forget_lines(outline);
    ARRAY_FOREACH (row, &outline->rows.rows) {
        if (!zoom_keeps_row(&outline->zoom, row) || !is_found(outline, row, &scratch))
            continue;
        if (percent_of(row->total_weight, whole) < outline->percent_limit)
            outline->rows_below_limit++;
        else
            ARRAY_PUSH(&outline->lines, {row});
    }
    find_selection(outline);
}

void outline_rebuild(struct outline *outline, const struct profile *profile)
{
    forget_lines(outline);
    function_rows_free(&outline->rows);
    query(outline, &outline->rows, profile, outline->unfolds_all);
    outline_refilter(outline);
}

void outline_trim(struct outline *outline)
{
    if (outline->open_trees > MAX_OPEN_TREES)
        outline_refilter(outline);
}

void outline_free(struct outline *outline)
{
    forget_lines(outline);
    ARRAY_FREE(&outline->lines);
    ARRAY_FREE(&outline->wanted);
    function_rows_free(&outline->rows);
    idmap_clear(&outline->folds, free);
    zoom_free(&outline->zoom);
    strbuf_free(&outline->search);
}

size_t outline_row_number(const struct outline *outline)
{
    const struct outline_line *line = outline->selected;

    while (line && line->parent)
        line = line->parent;
    return line ? line - outline->lines.items + 1 : 0;
}
