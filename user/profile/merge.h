/* Makes one finished profile from chosen samples of others, with only the frames that they use. */
#pragma once

#include "profile/profile.h"

/* Set `into` to an empty profile, and leave the rest zero. */
struct merge {
    struct profile *into;
    const struct profile *from;
    uint32_t *frames_plus_one; /* for each frame of `from`, or 0 until it is needed */
    struct interner functions, frames, samples;
};

/* Names the finished profile whose samples come next. */
void merge_from(struct merge *merge, const struct profile *from);

/* The sample may differ from its original in all but the stack. Its time is dropped. */
void merge_sample(struct merge *merge, const struct profile_sample *sample);

/* `like` says what was sampled. The sums of samples are the new profile's own. */
void merge_finish(struct merge *merge, const struct profile_totals *like);
