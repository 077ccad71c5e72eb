#include "unit.h"

#include "base/cleanup.h"
#include "view/sample_series.h"

#define THREADS 3
#define SLICES 4
#define SLICE_NS 1000000000ULL

static struct generator generator = {{6}};

static uint64_t below(uint64_t limit)
{
    return random_below(&generator, limit);
}

/* The last slice has no record, as in a recording that was cut. */
static void fill(struct profile *profile, uint64_t most_weight)
{
    for (uint32_t slice = 0; slice <= SLICES; slice++) {
        for (size_t left = below(20); left > 0; left--)
            ARRAY_PUSH(&profile->samples, {.count = 1 + below(5),
                                           .weight = below(most_weight),
                                           .time = slice * SLICE_NS + below(SLICE_NS),
                                           .slice = slice,
                                           .tid = below(THREADS)});
        if (slice < SLICES)
            ARRAY_PUSH(&profile->slices, {slice * SLICE_NS, (slice + 1) * SLICE_NS});
    }
}

static void check(const struct profile *profile, const struct sample_series *series)
{
    int64_t missing[THREADS] = {};
    uint64_t latest = 0;

    ARRAY_FOREACH (sample, &profile->samples)
        missing[sample->tid] += (int64_t)sample->weight;
    ARRAY_FOREACH (single, &series->samples) {
        missing[single->source->tid] -= (int64_t)single->period;
        assert_true(single->time >= latest);
        latest = single->time;
        if (series->step)
            assert_int_equal(single->period, series->step);
        if (!profile->totals.has_timeline && single->source->slice < SLICES)
            assert_int_equal(single->time / SLICE_NS, single->source->slice);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_in_range(llabs(missing[i]), 0, series->step / 2);
    assert_in_range(series->samples.count, 0, 21000);
}

static void each_thread_keeps_its_weight_and_each_sample_its_slice(void **state)
{
    for (unsigned round = 0; round < 56; round++) {
        CLEANUP(profile_free) struct profile profile = {};
        CLEANUP(sample_series_free) struct sample_series series = {};

        profile.totals.unit = round % (UNIT_BYTES + 1);
        profile.totals.has_timeline = below(2);
        fill(&profile, 2ULL << round);
        sample_series_build(&series, &profile);
        check(&profile, &series);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_keeps_its_weight_and_each_sample_its_slice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
