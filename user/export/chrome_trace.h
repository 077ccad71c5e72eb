/* Chrome's trace events as JSON, which Perfetto reads: the file around them, and their fields. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strbuf.h"

enum chrome_phase {
    CHROME_BEGIN = 'B',
    CHROME_END = 'E',
    CHROME_COMPLETE = 'X',
    CHROME_INSTANT = 'i',
    CHROME_METADATA = 'M',
};

struct chrome_track {
    uint32_t pid, tid;
};

/* All zeroes is one that has not been opened. */
struct chrome_trace {
    struct strbuf out;
    bool has_events;
};

void chrome_open(struct chrome_trace *trace);
/* `notes` describes the whole trace, in lines. */
void chrome_close(struct chrome_trace *trace, const char *notes);

/* Starts an event, to which the functions below and those of emit/json.h add fields. */
void chrome_event(struct chrome_trace *trace, enum chrome_phase phase, struct chrome_track track,
                  uint64_t time);
/* For text from a traced program. */
void chrome_text(struct chrome_trace *trace, const char *key, const char *text);
void chrome_duration(struct chrome_trace *trace, uint64_t ns);
/* Starts the event's "args" with their first field. They need a chrome_end() of their own. */
void chrome_arguments(struct chrome_trace *trace, const char *key, const char *text);
void chrome_end(struct chrome_trace *trace);

/* These write whole events. A name for the main thread is also one for its process. */
void chrome_name_track(struct chrome_trace *trace, struct chrome_track track, const char *name);
void chrome_mark_loss(struct chrome_trace *trace, struct chrome_track track, uint64_t time,
                      uint32_t reason, uint64_t count);
