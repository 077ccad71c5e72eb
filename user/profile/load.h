#pragma once

#include "profile/profile.h"

/* Fills an empty profile from a recording, or from standard input for "-". Logs. */
int profile_load(struct profile *profile, const char *path);

/* The same without profile_finish(), for a caller that has records to add. */
int profile_read(struct profile *profile, const char *path);
