/* The user side of bpf/lib/stack_table.h. */
#pragma once

#include <stddef.h>

#include "record/sink.h"
#include "sonde/stack_table.h"

struct bpf_map;

struct sample_tables {
    struct stack_tables *cpus;
    size_t count;
};

/* Logs. */
int sample_tables_open(struct sample_tables *tables, const struct bpf_map *map);
void sample_tables_close(struct sample_tables *tables);

/* Whether some CPU has used half of its table. */
bool sample_tables_are_filling(const struct sample_tables *tables);

/* Turns the sampler to the empty tables, and waits until it has left the others. */
void sample_tables_swap(struct sample_tables *tables);

/* Hands over the tables that the last swap retired, and empties them. Logs. */
int sample_tables_drain(struct sample_tables *tables, struct record_sink *sink);

/* The time that the programs have charged with stack_table_charge() since the last call. */
int sample_tables_send_cost(const struct sample_tables *tables, struct record_sink *sink);
