#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "sonde/record.h"

/*
 * Whether these aligned bytes are one record that a consumer can cast to its kind's structure and
 * use without further checks. A kind that we do not know passes, and consumers skip it.
 */
bool record_check(const void *bytes, size_t size);
