/* Reads another process's memory without stopping it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Copies bytes that lie within one page. It fails for a page that is not resident, since bringing
 * one in could wait on a stalled file system, or on the target itself.
 */
bool process_memory_read(pid_t tid, void *to, size_t size, uint64_t address);
