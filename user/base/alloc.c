#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void (*alloc_on_failure)(void);

void alloc_failed(void)
{
    if (alloc_on_failure)
        alloc_on_failure();
    fputs("sonde: out of memory; free some, or raise this process's limit\n", stderr);
    _exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory)
        alloc_failed();
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(GREATER(count, 1), GREATER(size, 1)));
}

void *alloc_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, GREATER(count, 1), GREATER(size, 1)));
}

void *alloc_copy(const void *memory, size_t size)
{
    return memcpy(alloc_resize(NULL, size, 1), memory, size);
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

char *alloc_printf(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
