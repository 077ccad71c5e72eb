#include "decode/path_filter.h"

bool path_filter_matches(const struct selection *selection, struct call *call)
{
    return true;
}
