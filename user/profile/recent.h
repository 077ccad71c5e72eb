/* A profile of the recent past, in which old samples fade. Its size does not grow with time. */
#pragma once

#include "profile/profile.h"

/* Of distinct stacks, told apart by thread and CPU as well. */
#define RECENT_MAX_STACKS 100000

/* All zeroes is an empty one. */
struct recent {
    struct profile history; /* finished */
    struct profile window;  /* the records since the last update */
    struct profile_totals whole_run;
    struct {
        uint64_t samples, kernel_samples;
    } latest; /* of the window that was last added */
};

/* By where the sample itself fell. */
struct recent_hiding {
    bool kernel, user;
};

/* Takes any record of a window that stands alone (sym/namer.h). Logs. */
int recent_add(struct recent *recent, const struct record_header *record);

/* Then it is time to update, however short the window. */
static inline bool recent_window_is_full(const struct recent *recent)
{
    return recent->window.samples.count >= RECENT_MAX_STACKS;
}

/* Drops an eighth of the history, or more if it is too large, and adds the window to it. Logs. */
int recent_update(struct recent *recent);
void recent_forget(struct recent *recent);

/* Fills an empty profile, which then needs nothing of `recent`. Its losses are the whole run's. */
void recent_copy(const struct recent *recent, struct recent_hiding hiding, struct profile *copy);
void recent_free(struct recent *recent);
