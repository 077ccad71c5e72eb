#include "export/profile_layout.h"

#include "profile/filter.h"

void profile_layout_rows(const struct profile_layout *layout, const struct profile *profile,
                         struct function_rows *rows)
{
    struct row_query query = {
        .sort = layout->sort,
        .children = layout->children && profile->totals.has_stacks,
        .with_samples = layout->tree.style != TREE_NONE && profile->totals.has_stacks,
    };

    function_rows_query(rows, profile, &query);
    while (rows->rows.count && percent_of(rows->rows.items[rows->rows.count - 1].total_weight,
                                          profile_base_weight(profile)) < layout->percent_limit)
        rows->rows.count--;
    if (layout->most_rows)
        rows->rows.count = LESSER(rows->rows.count, layout->most_rows);
}

bool tree_layout_open(const struct tree_layout *layout, const struct function_rows *rows,
                      const struct function_row *row, struct call_tree *tree)
{
    if (!rows->samples ||
        (layout->style != TREE_FRACTAL &&
         (double)row->total_weight < tree_least_weight(layout, profile_base_weight(rows->profile))))
        return false;
    call_tree_open(tree, rows, row,
                   layout->callers_first ? CALL_TREE_FROM_ENTRY : CALL_TREE_CALLERS);
    return true;
}
