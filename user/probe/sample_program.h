/* The sampler's BPF object: one for perf events, or one for a tracepoint. */
#pragma once

#include "probe/sample.h"

/* All zeroes is one that is not in use. */
struct sample_program {
    struct bpf_object *object;
    struct unwinder *unwinder; /* for the caller to free */
    const struct bpf_map *ring, *stack_tables;
    __u64 *losses;

    struct sample_bpf *for_events;
    struct sample_tracepoint_bpf *for_tracepoint;
    struct bpf_link *tracepoint;
};

/* These log. */
int sample_program_load(struct sample_program *program, const struct sample_settings *settings,
                        const struct target *target, int cpus);
/* Starts on a tracepoint. Any other event drives the program through its own descriptors. */
int sample_program_start(struct sample_program *program, const struct event_spec *event,
                         const struct target *target);
int sample_program_poll(struct sample_program *program);

/* What to attach to each perf event, or -1. */
int sample_program_for_events(const struct sample_program *program);

void sample_program_stop(struct sample_program *program);
void sample_program_free(struct sample_program *program);
