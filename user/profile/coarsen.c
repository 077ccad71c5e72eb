#include "profile/coarsen.h"

#include "base/cleanup.h"

#define PREFETCH_DISTANCE 16
#define MIXER 0x9e3779b97f4a7c15ULL

/* Fills `joined` with each slice's new number. */
static void join_slices(struct profile *profile, size_t slice_count, uint32_t *joined)
{
    struct profile_slice *slices = profile->slices.items, whole = slices[0];
    size_t last = 0;

    ARRAY_FOREACH (slice, &profile->slices)
        whole = (struct profile_slice){LESSER(whole.start, slice->start),
                                       GREATER(whole.end, slice->end)};

    uint64_t longest = (whole.end - whole.start) / slice_count;
    for (size_t i = 0; i < profile->slices.count; i++) {
        struct profile_slice both = {LESSER(slices[last].start, slices[i].start),
                                     GREATER(slices[last].end, slices[i].end)};

        if (i == 0 || both.end - both.start <= longest)
            slices[last] = both;
        else
            slices[++last] = slices[i];
        joined[i] = last;
    }
    profile->slices.count = last + 1;
}

static uint64_t hash_of(const struct profile_sample *sample)
{
    uint64_t hash = ((uint64_t)sample->stack << 32 | sample->tid) * MIXER;

    hash = (hash ^ hash >> 32 ^ ((uint64_t)sample->slice << 32 | sample->owner)) * MIXER;
    hash = (hash ^ hash >> 32 ^ ((uint64_t)sample->pid << 32 | sample->cpu)) * MIXER;
    hash = (hash ^ hash >> 32 ^ (uintptr_t)sample->comm) * MIXER;
    return hash >> 32;
}

static bool are_alike(const struct profile_sample *a, const struct profile_sample *b)
{
    return a->stack == b->stack && a->slice == b->slice && a->tid == b->tid && a->pid == b->pid &&
           a->cpu == b->cpu && a->comm == b->comm && a->owner == b->owner && a->end == b->end &&
           a->state == b->state;
}

/* Counts each stack's samples, up to 2. Returns how many samples share their stack. */
static size_t count_uses(const struct profile *profile, uint8_t *uses)
{
    size_t sharing = 0;

    ARRAY_FOREACH (sample, &profile->samples) {
        sharing += uses[sample->stack] == 1 ? 2 : uses[sample->stack] > 1;
        uses[sample->stack] += uses[sample->stack] < 2;
    }
    return sharing;
}

/* The table holds only numbers: an interner would copy every key. */
static void sum_samples(struct profile *profile)
{
    struct profile_sample *samples = profile->samples.items;
    AUTO_FREE uint8_t *uses = alloc_zeroed(intern_count(&profile->recorded_stacks), 1);
    size_t count = profile->samples.count, sharing = count_uses(profile, uses), kept = 0, mask = 1;

    while (mask < 2 * sharing)
        mask = 2 * mask + 1;

    AUTO_FREE uint32_t *numbers_plus_one = alloc_zeroed(mask + 1, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        if (uses[samples[i].stack] == 1) {
            samples[kept++] = samples[i];
            continue;
        }

        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&numbers_plus_one[hash_of(&samples[i + PREFETCH_DISTANCE]) & mask]);

        size_t at = hash_of(&samples[i]) & mask;
        while (numbers_plus_one[at] && !are_alike(&samples[numbers_plus_one[at] - 1], &samples[i]))
            at = (at + 1) & mask;
        if (numbers_plus_one[at]) {
            samples[numbers_plus_one[at] - 1].count += samples[i].count;
            samples[numbers_plus_one[at] - 1].weight += samples[i].weight;
        } else {
            samples[kept++] = samples[i];
            numbers_plus_one[at] = kept;
        }
    }
    profile->samples.count = kept;
}

void profile_coarsen(struct profile *profile, size_t slice_count)
{
    size_t before = profile->slices.count;

    if (before <= slice_count)
        return;

    AUTO_FREE uint32_t *joined = alloc_resize(NULL, before, sizeof(*joined));
    join_slices(profile, slice_count, joined);
    ARRAY_FOREACH (sample, &profile->samples)
        sample->slice = sample->slice < before ? joined[sample->slice] : profile->slices.count;
    sum_samples(profile);
}
