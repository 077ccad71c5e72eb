/*
 * Closes BPF links on other threads. Each close waits for grace periods of the kernel, about 0.1 s,
 * and closes that wait together share them.
 */
#pragma once

#include <stddef.h>

void link_closer_add(int link);
/* How many are not closed yet. */
size_t link_closer_backlog(void);
void link_closer_wait(void);
