#pragma once

#include "elf/debug_file.h"
#include "profile/profile.h"

/*
 * Gives names and lines to the frames that lack them, from the files that have their modules' build
 * ids. Call it before profile_finish(). A file that cannot be read costs a warning. Logs.
 */
int profile_add_debug_names(struct profile *profile, const struct debug_search *search);
