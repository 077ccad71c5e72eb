#pragma once

#include "profile/profile.h"

/* Fills an empty profile from a recording, or from standard input for "-". Logs. */
int profile_load(struct profile *profile, const char *path);
