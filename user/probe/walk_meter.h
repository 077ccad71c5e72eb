/* The cost of taking stacks, which bpf/lib/unwind.h times. */
#pragma once

#include <stdbool.h>

#include "probe/cost.h"

struct bpf_map;

struct walk_meter {
    struct bpf_map *slots;
    bool follow_interrupts;

    struct cost_source source;
    char *memory;
    size_t slot_count, slot_size;
};

/* After the load. Logs. */
int walk_meter_open(struct walk_meter *meter);
void walk_meter_close(struct walk_meter *meter);
