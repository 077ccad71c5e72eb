/*
 * Sums stacks by function as they arrive, and keeps none. The profile gets `tallies`, and one
 * sample for each distinct task, whose stack means nothing. That serves a table without trees.
 */
#pragma once

#include "profile/profile.h"

#define TALLY_RECENT_TASKS 256

/* What tells two frames apart. A stack counts once toward each thing that it holds. */
struct tally_keys {
    bool by_module, by_function;
    bool with_inlined;
};

/* Set the profile and the keys, and leave the rest zero. */
struct tallying {
    struct profile *profile;
    struct tally_keys keys;
    struct interner codes, tasks, groups, pairs;
    ARRAY(struct tally_task) known_tasks;
    ARRAY(uint32_t) place_codes;   /* a code, or a marked position in `inlined_codes` */
    ARRAY(uint32_t) inlined_codes; /* a count and then that many codes, from the innermost */
    ARRAY(struct tally_sum) sums;  /* for each of the profile's tallies */
    uint32_t *direct_pairs;
    uint32_t recent_tasks[TALLY_RECENT_TASKS]; /* spares most stacks a search */

    /* The last stack, from its root. A store sorts stacks, so the next mostly begins alike. */
    ARRAY(struct tally_step) steps;
    ARRAY(uint32_t) open_tallies;
    uint32_t group;
    uint64_t count, weight; /* of all stacks so far */
};

/* In the place of profile_add(). A frame must be wholly defined before its first stack. Logs. */
int tally_add_stack(struct tallying *tallying, const struct stack_record *record);
/* Call it after the last record, and before profile_finish(). It frees the tallying's memory. */
void tally_end(struct tallying *tallying);
