#pragma once

#include "base/strbuf.h"

/*
 * Appends a C++ or Rust name without parameters or hash, as perf shows it. Any other name is
 * appended as it is, and so is one that would grow past 4,096 bytes.
 */
void demangle(struct strbuf *out, const char *name);
