/*
 * Allocation that does not return NULL. Out of memory, sonde prints one line and exits, which
 * detaches everything. Check any size that comes from input against its limit first.
 */
#pragma once

#include <stddef.h>

#include "base/macros.h"

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_copy(const void *memory, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));
char *alloc_printf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
_Noreturn void alloc_failed(void);
/* For a child process that has another way to say so, and to exit. */
extern void (*alloc_on_failure)(void);

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))
