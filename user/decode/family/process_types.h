#pragma once

#include "decode/scalars.h"

/* clone's first argument, with the exit signal in its low byte. */
extern const struct type type_clone_flags;
