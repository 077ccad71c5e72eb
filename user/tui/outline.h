/*
 * The table's rows with their call trees unfolded beneath them. Lines are reached from their
 * neighbours and never counted, so that unfolding everything costs only what comes into view.
 */
#pragma once

#include "base/idmap.h"
#include "tui/zoom.h"
#include "view/call_tree.h"

struct outline_line {
    const struct function_row *row; /* that it is, or is beneath */
    struct outline_line *parent;    /* NULL for a row */
    struct call_tree *tree;         /* a row's is NULL until its children are needed */
    uint32_t node;
    uint32_t indent;
    uint64_t name; /* a hash of the names from the row to here; 0 until it is needed */
    struct outline_line *children;
    uint32_t child_count;
    bool knows_children;
    bool continues; /* it has all of its parent's samples */
};

/* Set the settings of a zeroed one, and call outline_rebuild() after each change to them. */
struct outline {
    struct sort_keys sort;
    bool children, callees;
    double percent_limit;
    struct zoom zoom;
    struct strbuf search;

    struct function_rows rows;
    ARRAY(struct outline_line) lines; /* the rows that are shown */
    size_t rows_below_limit;
    struct outline_line *selected; /* NULL if there are no lines */

    ARRAY(uint64_t) wanted; /* the names that lead to the user's choice; none for the first row */
    struct idmap folds;     /* by name */
    uint64_t fold_count;
    bool unfolds_all;
    size_t open_trees;
};

void outline_rebuild(struct outline *outline, const struct profile *profile);
/* Enough after a change of direction, search or limit. */
void outline_refilter(struct outline *outline);
/* Frees the trees, if many were opened. Of pointers to lines, only `selected` then holds. */
void outline_trim(struct outline *outline);
void outline_free(struct outline *outline);

/* What shares are of. */
uint64_t outline_whole(const struct outline *outline);

/* Each is NULL if there is none. */
struct outline_line *outline_next(struct outline *outline, struct outline_line *line);
struct outline_line *outline_previous(struct outline *outline, struct outline_line *line);
struct outline_line *outline_last(struct outline *outline);
/* NULL follows whichever row is first. */
void outline_select(struct outline *outline, struct outline_line *line);

bool outline_can_unfold(struct outline *outline, struct outline_line *line);
bool outline_is_unfolded(struct outline *outline, struct outline_line *line);
/* Of the selected line, and if `deeply` of everything beneath it. */
void outline_fold(struct outline *outline, bool unfolds, bool deeply);
void outline_fold_all(struct outline *outline, bool unfolds);

/* NULL if the line stands for several functions, or for missing frames. */
const struct profile_function *outline_function(const struct outline *outline,
                                                const struct outline_line *line);
/* Of the selection, from 1; or 0. */
size_t outline_row_number(const struct outline *outline);
