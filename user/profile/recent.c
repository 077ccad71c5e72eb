#include "profile/recent.h"

#include "profile/merge.h"

/* As in perf top. */
#define SHARE_KEPT (7.0 / 8)

int recent_add(struct recent *recent, const struct record_header *record)
{
    profile_totals_add(&recent->whole_run, record);
    return profile_add(&recent->window, record);
}

static uint32_t leaf_of(const struct profile *profile, const struct profile_sample *sample)
{
    return profile_function_at(profile, profile_stack(profile, sample->stack), 0);
}

static bool fell_in_kernel(const struct profile *profile, const struct profile_sample *sample)
{
    return profile->functions.items[leaf_of(profile, sample)].module.kind == FRAME_KERNEL;
}

static int by_leaf(const void *left, const void *right, void *profile)
{
    const struct profile_sample *a = left, *b = right;

    return COMPARE(leaf_of(profile, a), leaf_of(profile, b)) ?: COMPARE(a->pid, b->pid);
}

/*
 * Most stacks have a single sample, which cannot shrink by an eighth. So what one stack loses to
 * rounding goes to the next, and in this order each function keeps its share to within one sample.
 */
static void merge_faded(struct merge *merge, struct profile *history)
{
    size_t stacks = history->samples.count;
    double owed = 0;

    if (!stacks)
        return;

    double share = LESSER(SHARE_KEPT, (double)RECENT_MAX_STACKS / stacks);
    qsort_r(history->samples.items, stacks, sizeof(struct profile_sample), by_leaf, history);
    merge_from(merge, history);
    ARRAY_FOREACH (sample, &history->samples) {
        struct profile_sample faded = *sample;

        owed += share * sample->count;
        faded.count = (uint64_t)owed;
        owed -= faded.count;
        if (!faded.count)
            continue;
        faded.weight = (unsigned __int128)sample->weight * faded.count / sample->count;
        merge_sample(merge, &faded);
    }
}

int recent_update(struct recent *recent)
{
    struct profile next = {};
    struct merge merge = {&next};

    /* The only kernel module with a build id is a vmlinux; see sym/kernel_image.h. */
    ARRAY_FOREACH (module, &recent->window.modules)
        module->has_file_addresses |= module->kind == FRAME_KERNEL && *module->build_id;

    int error = profile_finish(&recent->window, false);
    if (error)
        return error;

    merge_faded(&merge, &recent->history);
    merge_from(&merge, &recent->window);
    recent->latest.samples = recent->window.totals.samples;
    recent->latest.kernel_samples = 0;
    ARRAY_FOREACH (sample, &recent->window.samples) {
        recent->latest.kernel_samples +=
            fell_in_kernel(&recent->window, sample) ? sample->count : 0;
        merge_sample(&merge, sample);
    }
    merge_finish(&merge, &recent->whole_run);

    recent_free(recent);
    recent->history = next;
    return 0;
}

static void clear(struct profile *profile)
{
    profile_free(profile);
    *profile = (struct profile){};
}

void recent_forget(struct recent *recent)
{
    clear(&recent->history);
}

void recent_copy(const struct recent *recent, struct recent_hiding hiding, struct profile *copy)
{
    const struct profile *history = &recent->history;
    struct merge merge = {copy};

    merge_from(&merge, history);
    ARRAY_FOREACH (sample, &history->samples)
        if (!(fell_in_kernel(history, sample) ? hiding.kernel : hiding.user))
            merge_sample(&merge, sample);
    merge_finish(&merge, &recent->whole_run);
    /* That is the cost of all the samples, of which these are only some. */
    memset(&copy->totals.cost, 0, sizeof(copy->totals.cost));
}

void recent_free(struct recent *recent)
{
    clear(&recent->history);
    clear(&recent->window);
}
