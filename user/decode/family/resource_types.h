#pragma once

#include "decode/scalars.h"

extern const struct type type_rusage;
