/* A saved syscall trace as Chrome trace events: a span for each call, on its thread's track. */
#pragma once

#include "os/output.h"

/* Reads the recording at `path`, and opens, writes and closes the output. Logs. */
int trace_write_chrome(const char *path, struct output *output);
