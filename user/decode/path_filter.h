/* Whether a call touches the paths given with -P. */
#pragma once

#include "decode/row.h"
#include "decode/selection.h"

/* No other call matches: clone3, say, has a field for a descriptor that is 0 when it is unused. */
#define PATH_FILTER_CLASSES (CLASS_FILE | CLASS_DESC | CLASS_NETWORK)

static inline bool selection_filters_paths(const struct selection *selection)
{
    return selection->paths.count;
}

/*
 * Adds a file, a directory with all below it, or a glob. Unless it is a glob without a slash, which
 * matches names in any directory, a relative one starts at sonde's working directory.
 */
void path_filter_add(struct selection *selection, const char *path);

/* `call` is loaded and has its style. It may be decoded again afterwards. */
bool path_filter_matches(const struct selection *selection, struct call *call);
