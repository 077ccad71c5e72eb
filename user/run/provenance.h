/* A sink that adds where a recording was made, and the CPU time that sonde took to make it. */
#pragma once

#include <stdint.h>

#include "record/sink.h"

struct provenance {
    struct record_sink sink;
    struct record_sink *next;
    uint64_t startup_ns;
};

void provenance_init(struct provenance *provenance, struct record_sink *next);
