#include "run/slowdown.h"

#include <stdlib.h>

#include "base/macros.h"

void slowdown_add(struct slowdown *slowdown, double share)
{
    slowdown->shares[slowdown->count++ % SLOWDOWN_PERIODS] = LESSER(share, 1.0);
}

static int compare_shares(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

double slowdown_figure(const struct slowdown *slowdown)
{
    double recent[SLOWDOWN_RECENT_PERIODS], mean = 0;

    if (slowdown->count < SLOWDOWN_RECENT_PERIODS)
        return 0;
    for (size_t i = 0; i < SLOWDOWN_RECENT_PERIODS; i++)
        recent[i] = slowdown->shares[(slowdown->count - 1 - i) % SLOWDOWN_PERIODS];
    qsort(recent, SLOWDOWN_RECENT_PERIODS, sizeof(*recent), compare_shares);
    for (size_t i = 0; i < SLOWDOWN_PERIODS; i++)
        mean += slowdown->shares[i] / SLOWDOWN_PERIODS;

    double share = GREATER(recent[1], mean);
    return share < slowdown_share(SLOWDOWN_MAX) ? share / (1 - share) : SLOWDOWN_MAX;
}
