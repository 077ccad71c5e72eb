#pragma once

#include "decode/scalars.h"

/* CLONE_NEWNS and its like. */
extern const struct constants namespace_kinds;
