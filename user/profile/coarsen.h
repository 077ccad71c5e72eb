/* Gives up detail in time, so that a long range costs no more than its distinct stacks. */
#pragma once

#include "profile/profile.h"

/*
 * Joins neighbouring slices, so that about `slice_count` remain, and sums the samples that are then
 * alike. No total changes. Call it when the last slice has just ended.
 */
void profile_coarsen(struct profile *profile, size_t slice_count);
