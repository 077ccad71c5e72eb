#include "profile/totals.h"

#include <stdio.h>

#include "base/macros.h"

#define KEEP_FRAME_POINTERS "build with -fno-omit-frame-pointer, and install libc's debug symbols"

static const struct stack_end_words words[STACK_END_COUNT + 1] = {
    [STACK_COMPLETE] = {"they reached the thread's entry", ""},
    [STACK_CHAIN_BROKE] = {"the frame pointers ended early", KEEP_FRAME_POINTERS},
    [STACK_UNREADABLE] = {"a frame pointer led to unreadable memory", KEEP_FRAME_POINTERS},
    [STACK_TOO_DEEP] = {"they were deeper than 1,024 frames", ""},
    [STACK_UNKNOWN_CODE] = {"a return address lay in no known code", KEEP_FRAME_POINTERS},
    [STACK_NO_PROGRAM] = {"the process was inside execve or exit", ""},
    [STACK_KERNEL_CUT] = {"the kernel gave only part of its own stack", ""},
    [STACK_NOT_WALKED] = {"stacks were not recorded", "leave out --call-graph none"},
    [STACK_END_COUNT] = {"for a reason that a newer sonde recorded", ""},
};

const struct stack_end_words *stack_end_describe(unsigned end)
{
    return &words[LESSER(end, STACK_END_COUNT)];
}

void profile_totals_add(struct profile_totals *totals, const struct record_header *record)
{
    const struct sampling_record *sampling = (const void *)record;
    const struct stack_record *stack = (const void *)record;
    const struct lost_record *loss = (const void *)record;

    switch (record->kind) {
    case RECORD_SAMPLING:
        snprintf(totals->event, sizeof(totals->event), "%s", sampling->event);
        totals->frequency = sampling->frequency;
        totals->has_stacks = record->flags & SAMPLING_HAS_STACKS;
        break;
    case RECORD_STACK:
        totals->samples += stack->samples.count;
        totals->weight += stack->samples.weight;
        totals->samples_by_end[LESSER(stack->samples.end, STACK_END_COUNT)] += stack->samples.count;
        break;
    case RECORD_LOST:
        totals->lost[LESSER(loss->reason, LOSS_REASON_COUNT)] += loss->count;
        break;
    case RECORD_CPU_TIME:
        totals->cpu_ns += ((const struct cpu_time_record *)record)->cpu_ns;
        break;
    }
}

double profile_percent_complete(const struct profile_totals *totals)
{
    uint64_t complete = LESSER(totals->samples_by_end[STACK_COMPLETE], totals->samples);

    return (unsigned)(10 * percent_of(complete, totals->samples)) / 10.0;
}
