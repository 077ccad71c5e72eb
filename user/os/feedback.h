/*
 * Finds the processes that sonde's output passes through. Tracing one would print a line for each
 * line printed, without end.
 */
#pragma once

#include "os/procfs.h"

/* Appends those behind standard output, standard error and `output_path`, which may be NULL. */
void feedback_find(const char *output_path, pid_list *pids);
