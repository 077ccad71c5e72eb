/* Where a result is written: a file that only the user can read, or a stream that we inherited. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/strbuf.h"

struct output {
    const char *path; /* NULL for `stream` */
    int stream;       /* STDOUT_FILENO or STDERR_FILENO */
    bool append;
    bool is_command; /* `path` is a shell command, which reads the output */

    bool is_open;
    int fd;
    pid_t reader; /* the command */
};

/* A new file has mode 0600 and, under sudo, belongs to the invoking user. Logs. */
int output_open(struct output *output);

/* Writes all of it. Logs, except -EPIPE: a reader that has seen enough is no fault. */
int output_write(struct output *output, const void *bytes, size_t size);

/* Writes the buffer and empties it. */
int output_drain(struct output *output, struct strbuf *buffer);

/* Logs, since some file systems report a full disk only now. Harmless if it is not open. */
int output_close(struct output *output);
