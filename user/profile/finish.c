/* Turns recorded frames into functions, frames and stacks, once all is known about them. */
#include "profile/profile.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "profile/function_key.h"

/* 2 GiB. Inlining can make a stack 256 times the size that it has in the recording. */
#define MAX_EXPANDED_FRAMES (1U << 29)

/* Frame N is the own function of place N. Those inlined there are this run of later frames. */
struct inlined_run {
    uint32_t first, count;
};

struct finishing {
    struct profile *profile;
    struct interner function_keys;
};

static uint32_t function_of(struct finishing *finishing, const struct profile_module *module,
                            struct function_key key)
{
    uint32_t function = intern(&finishing->function_keys, &key, sizeof(key));

    if (function == finishing->profile->functions.count)
        ARRAY_PUSH(&finishing->profile->functions, {key.name, *module, key.is_inlined});
    return function;
}

static void add_frame(struct profile *profile, const struct profile_place *place, uint32_t function,
                      const struct source_level *level)
{
    const char *file = level->file == NO_STRING ? NULL : profile->texts.items[level->file];

    ARRAY_PUSH(&profile->frames, {place->address, function, level->line, file});
}

static void add_own_frame(struct finishing *finishing, const struct profile_place *place)
{
    struct profile *profile = finishing->profile;
    struct source_level level = {.file = NO_STRING};
    const struct profile_module *module = &profile->modules.items[place->module];

    if (place->level_count)
        level = profile->levels.items[place->first_level + place->level_count - 1];
    add_frame(profile, place, function_of(finishing, module, function_key_of_place(profile, place)),
              &level);
}

static struct inlined_run add_inlined_frames(struct finishing *finishing,
                                             const struct profile_place *place)
{
    struct profile *profile = finishing->profile;
    const struct profile_module *module = &profile->modules.items[place->module];
    struct inlined_run run = {profile->frames.count};

    for (; run.count < place_inlined_count(place); run.count++) {
        const struct source_level *level = &profile->levels.items[place->first_level + run.count];
        struct function_key key = function_key_of_inlined(profile, place, run.count);

        add_frame(profile, place, function_of(finishing, module, key), level);
    }
    return run;
}

static size_t count_inlined(const struct inlined_run *runs, struct profile_stack stack)
{
    size_t count = 0;

    for (size_t i = 0; i < stack.depth; i++)
        count += runs[stack.frames[i]].count;
    return count;
}

static struct profile_stack expand(const struct inlined_run *runs, struct profile_stack stack,
                                   uint32_t *frames)
{
    size_t depth = 0;

    for (size_t i = 0; i < stack.depth; i++) {
        struct inlined_run run = runs[stack.frames[i]];

        for (uint32_t j = 0; j < run.count; j++)
            frames[depth++] = run.first + j;
        frames[depth++] = stack.frames[i];
    }
    return (struct profile_stack){frames, depth};
}

static int add_stacks(struct profile *profile, const struct inlined_run *runs)
{
    const struct interner *recorded = &profile->recorded_stacks;
    AUTO_FREE bool *has_inlined = alloc_zeroed(intern_count(recorded), sizeof(*has_inlined));
    size_t needed = 0, used = 0;

    for (size_t i = 0; i < intern_count(recorded); i++) {
        struct profile_stack stack = {intern_bytes(recorded, i),
                                      intern_size(recorded, i) / sizeof(uint32_t)};
        size_t inlined = count_inlined(runs, stack);

        has_inlined[i] = inlined;
        needed += inlined ? stack.depth + inlined : 0;
        ARRAY_PUSH(&profile->stacks, stack);
    }
    if (needed > MAX_EXPANDED_FRAMES)
        return log_error(E2BIG,
                         "with inlined functions the stacks have more than %u frames in all; "
                         "use `sonde report --no-inline`",
                         MAX_EXPANDED_FRAMES);
    profile->expanded_frames = alloc_resize(NULL, needed, sizeof(uint32_t));
    ARRAY_FOREACH (stack, &profile->stacks) {
        if (!has_inlined[stack - profile->stacks.items])
            continue;
        *stack = expand(runs, *stack, profile->expanded_frames + used);
        used += stack->depth;
    }
    return 0;
}

int profile_finish(struct profile *profile, bool with_inlined)
{
    AUTO_FREE struct inlined_run *runs = alloc_zeroed(profile->places.count, sizeof(*runs));
    struct finishing finishing = {profile};

    ARRAY_FOREACH (place, &profile->places)
        add_own_frame(&finishing, place);
    for (size_t i = 0; with_inlined && i < profile->places.count; i++)
        runs[i] = add_inlined_frames(&finishing, &profile->places.items[i]);
    intern_free(&finishing.function_keys);
    return add_stacks(profile, runs);
}

void profile_split_by_line(struct profile *profile)
{
    CLEANUP(intern_free) struct interner lines = {};
    size_t first = profile->functions.count;

    ARRAY_FOREACH (frame, &profile->frames) {
        if (!frame->file)
            continue;

        struct profile_function function = profile->functions.items[frame->function];
        uint64_t key[] = {frame->function, (uintptr_t)frame->file, frame->line};
        frame->function = first + intern(&lines, key, sizeof(key));
        if (frame->function < profile->functions.count)
            continue;

        AUTO_FREE char *name = alloc_printf("%s at %s:%u", function.name, frame->file, frame->line);
        function.name = intern_string(&profile->strings, name);
        ARRAY_PUSH(&profile->functions, function);
    }
}
