#include "run/slowdown.h"
#include "unit.h"

/* In percent. Each character is a period: '#' loses half of its time, and '!' all of it. */
static int figure_after(const char *periods, int repeats)
{
    struct slowdown slowdown = {};

    while (repeats--)
        for (const char *period = periods; *period; period++)
            slowdown_add(&slowdown, *period == '!' ? 3 : *period == '#' ? 0.5 : 0);
    return (int)(100 * slowdown_figure(&slowdown) + 0.5);
}

TEST(nothing_is_judged_in_the_first_second)
{
    CHECK(figure_after("!!!", 1) == 0);
}

TEST(losing_half_of_the_time_doubles_it)
{
    CHECK(figure_after("####", 1) == 100);
    CHECK(figure_after(".###", 1) == 100);
    CHECK(figure_after("#", 1000) == 100);
}

TEST(a_burst_stays_below_the_warning)
{
    CHECK(figure_after(".!..", 1) == 3);
    CHECK(figure_after(".##.", 1) == 3);
}

TEST(bursts_that_keep_coming_add_up)
{
    CHECK(figure_after("!...", 10) == 33);
}

TEST(the_figure_has_a_ceiling)
{
    CHECK(figure_after("!", 4) == 1000);
}
