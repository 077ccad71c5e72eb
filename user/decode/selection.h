/* Which calls are traced, and how fully each is decoded. */
#pragma once

#include "decode/call.h"

struct syscall_set {
    bool has[SYSCALL_SLOTS];
};

#define DESCRIPTOR_LIST_MOST 64

struct descriptor_list {
    int numbers[DESCRIPTOR_LIST_MOST];
    unsigned count;
    bool inverted; /* it stands for all but these */
};

struct selection {
    struct syscall_set traced;
    struct syscall_set abbreviated;
    struct syscall_set dereferenced;
    struct syscall_set raw;
    uint32_t string_limit;
    uint64_t signals; /* bit 0 is signal 1 */
    uint32_t outcomes;
    uint64_t min_duration_ns;
    bool timed; /* otherwise calls have no duration, and only a rough time */
    bool stacks;
    uint8_t descriptor_details; /* of enum descriptor_detail */
    struct descriptor_list dumped_reads, dumped_writes;
    ARRAY(char *) paths; /* see decode/path_filter.h */
};

/* Everything, as strace shows it by default. */
void selection_init(struct selection *selection);
void selection_free(struct selection *selection);

static inline bool selection_resolves_descriptors(const struct selection *selection)
{
    return selection->descriptor_details || selection->paths.count;
}

static inline struct decode_style selection_style(const struct selection *selection, uint32_t slot)
{
    return (struct decode_style){
        .string_limit = selection->string_limit,
        .verbose = !selection->abbreviated.has[slot],
        .shallow = !selection->dereferenced.has[slot],
        .raw = selection->raw.has[slot],
        .descriptor_details = selection->descriptor_details,
    };
}

/* A call that may yet be filtered out by how it ends cannot be shown while it is in flight. */
static inline bool selection_shows_entries(const struct selection *selection)
{
    return selection->outcomes == OUTCOME_ANY && !selection->min_duration_ns;
}

/* Whether a probe must look at the slot's calls: they are traced, or some of their subcalls are. */
bool selection_needs_slot(const struct selection *selection, uint32_t slot);

/* The part of it that a probe applies at a call's end. */
struct call_filter selection_filter(const struct selection *selection);

/*
 * These read strace's lists: items between commas, with "!" in front for all but those, or "all" or
 * "none". They replace the set, or log why they cannot.
 */

/*
 * Items are names, numbers, %classes and /regular expressions; "?" in front excuses no match, and
 * "@64" or "@32" behind picks an ABI. A number that has no name is in every set.
 */
int selection_parse_syscalls(struct syscall_set *set, const char *list);
/* Items are signals, by number or by name with or without "SIG". */
int selection_parse_signals(uint64_t *signals, const char *list);
/* Items are the numbers of descriptors. */
int selection_parse_descriptors(struct descriptor_list *descriptors, const char *list);
/* Items are words of `names`, in any case, whose values are joined. `what` names the flag. */
int selection_parse_words(uint64_t *bits, const struct constants *names, const char *what,
                          const char *list);
