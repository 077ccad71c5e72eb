/* Picks the functions to annotate: those of a name, or the hottest. */
#pragma once

#include "profile/profile.h"

struct chosen_function {
    uint32_t function;
    /*
     * The value of the stacks that end in it, with the code that it inlined. Waits and allocations
     * end in the kernel or a label, so there it is of those whose innermost user function it is.
     */
    uint64_t heat;
    uint64_t total; /* of the stacks that hold it */
};

/* Hottest first. All zeroes is an empty one. */
struct function_choice {
    ARRAY(struct chosen_function) all;
};

/* Whether the profile's values belong to call sites rather than to leaves. */
bool profile_is_of_call_sites(const struct profile *profile);

/* Every function that is in some stack, and that the filter does not hide. */
void function_choice_init(struct function_choice *choice, const struct profile *profile);
void function_choice_free(struct function_choice *choice);

/*
 * Keeps the functions of that name, and the parts and copies that a compiler made of them. If there
 * is none, it keeps those that have it as their last name, as `push` is of `Stack<int>::push`. If
 * there is still none, it fails with -ENOENT and logs the nearest names.
 */
int function_choice_keep_named(struct function_choice *choice, const struct profile *profile,
                               const char *name);
