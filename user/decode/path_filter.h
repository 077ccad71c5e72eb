/* Whether a call touches the paths given with -P. */
#pragma once

#include "decode/selection.h"

static inline bool selection_filters_paths(const struct selection *selection)
{
    return false;
}

/* `call` is loaded and has its style. It may be decoded again afterwards. */
bool path_filter_matches(const struct selection *selection, struct call *call);
