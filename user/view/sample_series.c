#include "view/sample_series.h"

#include "base/cleanup.h"
#include "base/clock.h"

/* A few bytes of input can claim any count, so past this the samples are thinned. */
#define MAX_REPEATS 5000000
/* A step is the least power of ten that gives at most this many samples, and four for each sum. */
#define STEPPED_SAMPLES 20000
#define STEPS_FOR_EACH_SUM 4
/* For a profile that has no times at all. */
#define UNTIMED_INTERVAL_NS NS_PER_MS

typedef unsigned __int128 wide;

struct spreading {
    struct sample_series *series;
    const struct profile *profile;
    uint64_t carried; /* the thread's weight since its last step */
    uint64_t end;     /* of the thread's latest slice */
};

static uint64_t choose_step(const struct profile *profile)
{
    const struct profile_sample *first = profile->samples.items;
    size_t sums = profile->samples.count;
    wide count = 0, weight = 0;
    bool is_even = profile->totals.unit != UNIT_NANOSECONDS;
    uint64_t step = 1;

    ARRAY_FOREACH (sample, &profile->samples) {
        count += sample->count;
        weight += sample->weight;
        is_even &= sample->count &&
                   (wide)sample->weight * first->count == (wide)first->weight * sample->count;
    }
    if ((is_even || profile->totals.unit == UNIT_SAMPLES) && count <= sums + MAX_REPEATS)
        return 0;
    while (weight / step > STEPPED_SAMPLES + STEPS_FOR_EACH_SUM * sums && step <= UINT64_MAX / 10)
        step *= 10;
    return step;
}

static void add_taken(struct spreading *spreading, const struct profile_sample *sample)
{
    for (uint64_t i = 0; i < sample->count; i++)
        ARRAY_PUSH(&spreading->series->samples,
                   {sample->time,
                    sample->weight / sample->count + (i < sample->weight % sample->count), sample});
}

/* What is left over goes to the thread's next stack, so many short waits still add up. */
static void add_steps(struct spreading *spreading, const struct profile_sample *sample)
{
    uint64_t step = spreading->series->step;
    bool lasts = spreading->profile->totals.unit == UNIT_NANOSECONDS;

    for (wide at = step - spreading->carried; at <= sample->weight; at += step)
        ARRAY_PUSH(&spreading->series->samples, {sample->time + (lasts ? at : 0), step, sample});
    spreading->carried = ((wide)spreading->carried + sample->weight) % step;
}

/* Of the samples from `first` on, which are one thread's in one slice. */
static void spread(struct spreading *spreading, size_t first)
{
    const struct profile *profile = spreading->profile;
    struct single_sample *samples = spreading->series->samples.items + first;
    size_t count = spreading->series->samples.count - first;
    struct profile_slice slice = {};

    if (samples->source->slice < profile->slices.count)
        slice = profile->slices.items[samples->source->slice];
    if (slice.end <= slice.start) {
        bool weighs_ns = profile->totals.weighs_ns || profile->totals.unit == UNIT_NANOSECONDS;

        slice.start = slice.end = GREATER(spreading->end, samples->source->time);
        for (size_t i = 0; i < count; i++)
            slice.end += weighs_ns ? samples[i].period : UNTIMED_INTERVAL_NS;
    }
    for (size_t i = 0; i < count; i++)
        samples[i].time = slice.start + (wide)(slice.end - slice.start) * i / count;
    spreading->end = slice.end;
}

static int by_thread(const void *left, const void *right)
{
    const struct profile_sample *const *first = left, *const *second = right;
    const struct profile_sample *a = *first, *b = *second;
    int order = COMPARE(a->tid, b->tid) ?: COMPARE(a->slice, b->slice);

    return order ?: COMPARE(a->time, b->time) ?: COMPARE(a, b);
}

static int by_time(const void *left, const void *right)
{
    const struct single_sample *a = left, *b = right;

    return COMPARE(a->time, b->time) ?: COMPARE(a->source, b->source);
}

void sample_series_build(struct sample_series *series, const struct profile *profile)
{
    size_t count = profile->samples.count, first = 0;
    AUTO_FREE const struct profile_sample **order = alloc_resize(NULL, count, sizeof(*order));
    struct spreading spreading;

    series->step = choose_step(profile);
    for (size_t i = 0; i < count; i++)
        order[i] = &profile->samples.items[i];
    qsort(order, count, sizeof(*order), by_thread);
    for (size_t i = 0; i < count; i++) {
        const struct profile_sample *sample = order[i];

        if (i == 0 || order[i - 1]->tid != sample->tid)
            spreading = (struct spreading){series, profile, series->step / 2};
        if (series->step)
            add_steps(&spreading, sample);
        else
            add_taken(&spreading, sample);
        if (i + 1 < count && order[i + 1]->tid == sample->tid &&
            order[i + 1]->slice == sample->slice)
            continue;
        if (!profile->totals.has_timeline && first < series->samples.count)
            spread(&spreading, first);
        first = series->samples.count;
    }
    ARRAY_SORT(&series->samples, by_time);
}

void sample_series_free(struct sample_series *series)
{
    ARRAY_FREE(&series->samples);
}
