/*
 * Messages on standard error, one line each: what failed, why, and what to do. Control characters
 * are escaped, so a name from a traced program can be passed as it is.
 *
 * Functions return a negative errno. It is logged once, by the caller that knows the remedy; a
 * header says "logs" of the functions that do.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* Prints "sonde: MESSAGE". In the format, %m stands for the error. */
void log_with_error(int error, const char *format, ...) PRINTF_LIKE(2);

/* Logs, and yields the error as a negative errno whichever sign it had. */
#define log_error(error, ...)                                                                      \
    ({                                                                                             \
        int error_ = (error);                                                                      \
        log_with_error(error_, __VA_ARGS__);                                                       \
        error_ > 0 ? -error_ : error_ < 0 ? error_ : -1;                                           \
    })

#define log_notice(...) log_with_error(0, __VA_ARGS__)
#define log_warning(...) log_with_error(0, "warning: " __VA_ARGS__)
#define log_debug(...) (log_debug_enabled ? log_with_error(0, "debug: " __VA_ARGS__) : (void)0)

extern bool log_debug_enabled;
