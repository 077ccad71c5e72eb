/* Reads a recording of any content as a stream. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "record/format.h"
#include "record/sink.h"

enum recording_state {
    RECORDING_WHOLE,
    RECORDING_CUT,     /* it ends early */
    RECORDING_DAMAGED, /* it could not be read past a malformed record */
};

struct recording_reader {
    const char *path;
    FILE *file;
    struct recording_header header;
    enum recording_state state; /* known by the time of the sink's `finish` */
};

/* Opens `path`, or standard input for "-", and checks that it holds `content`. Logs. */
int recording_open(struct recording_reader *reader, const char *path,
                   enum recording_content content);

/* Looks without consuming anything, so it is false of a pipe. */
bool recording_holds(const char *path, enum recording_content content);

/* Whether a file that starts so is a recording, or else empty or a perf.data. */
bool recording_is_judged_by_header(const void *bytes, size_t size);

/* For a caller that has opened the file and read `size` bytes into the header itself. Logs. */
int recording_check_header(const struct recording_reader *reader, size_t size,
                           enum recording_content content);

/*
 * Drives the sink as a run would: start, each record, finish. A recording that is cut or damaged
 * is no failure: the sink gets all that comes before the fault, and a warning is logged. Logs.
 */
int recording_replay(struct recording_reader *reader, struct record_sink *sink);

/* For content whose meaning depends on the architecture. Logs. */
int recording_require_native(const struct recording_reader *reader);

/* Harmless on a zeroed reader. */
void recording_close(struct recording_reader *reader);
