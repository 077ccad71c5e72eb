/* Error numbers, including those that the kernel keeps to itself and a tracer sees. */
#pragma once

#include <stdbool.h>

/* NULL for a number that has none. */
const char *error_name(int error);
const char *error_text(int error);

/* Whether it asks the kernel to restart the call, so that the program may never see it. */
bool error_restarts(int error);
