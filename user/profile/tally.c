#include "profile/tally.h"

#include "base/cleanup.h"
#include "profile/function_key.h"

#define HAS_INLINED (1U << 31)
/* Pairs of a group and a code below these are found without a search. */
#define DIRECT_GROUPS 64U
#define DIRECT_CODES (1U << 16)

struct task_key {
    char comm[COMM_SIZE];
    uint32_t pid, tid, cpu, owner, end, state;
};

struct tally_task {
    uint32_t sample;
    uint32_t group; /* equal for tasks of one name and owner */
};

/*
 * Apart from the tallies, so that all of them stay in the cache. A sum gains what the running
 * totals gain between its entering the stack and its leaving it.
 */
struct tally_sum {
    uint64_t count, weight;
    uint64_t self_count, self_weight;
    double self_squares;
    uint32_t depth; /* how often it is in the stack */
};

struct tally_step {
    uint32_t place, code;
    uint32_t first_open; /* in `open_tallies` */
};

static uint32_t code_of(struct tallying *tallying, struct function_key key)
{
    if (!tallying->keys.by_function)
        key = (struct function_key){tallying->keys.by_module ? key.path : NULL};
    return intern(&tallying->codes, &key, sizeof(key));
}

static void learn_place(struct tallying *tallying, const struct profile_place *place)
{
    struct profile *profile = tallying->profile;
    uint32_t inlined = tallying->keys.with_inlined ? place_inlined_count(place) : 0;
    uint32_t code = code_of(tallying, function_key_of_place(profile, place));

    ARRAY_PUSH(&tallying->place_codes,
               inlined ? HAS_INLINED | tallying->inlined_codes.count : code);
    if (!inlined)
        return;
    ARRAY_PUSH(&tallying->inlined_codes, inlined + 1);
    for (uint32_t level = 0; level < inlined; level++)
        ARRAY_PUSH(&tallying->inlined_codes,
                   code_of(tallying, function_key_of_inlined(profile, place, level)));
    ARRAY_PUSH(&tallying->inlined_codes, code);
}

static uint32_t task_number(struct tallying *tallying, const struct task_key *key)
{
    uint32_t *recent = &tallying->recent_tasks[(key->tid + 61 * key->cpu) % TALLY_RECENT_TASKS];

    if (*recent >= intern_count(&tallying->tasks) ||
        memcmp(intern_bytes(&tallying->tasks, *recent), key, sizeof(*key)) != 0)
        *recent = intern(&tallying->tasks, key, sizeof(*key));
    return *recent;
}

/* Adds the stack to its task's sample. */
static struct tally_task add_to_task(struct tallying *tallying, const struct stack_record *record)
{
    struct profile *profile = tallying->profile;
    const struct stack_samples *samples = &record->samples;
    struct task_key key = {.pid = record->header.pid,
                           .tid = record->header.tid,
                           .cpu = samples->cpu,
                           .owner = stack_owner(record),
                           .end = samples->end,
                           .state = stack_state(&record->header)};

    memcpy(key.comm, samples->comm, COMM_SIZE);

    uint32_t number = task_number(tallying, &key);
    if (number == tallying->known_tasks.count) {
        const struct profile_sample *sample = profile_add_sample(profile, record);
        uint64_t group[] = {(uintptr_t)sample->comm, sample->owner};

        return *ARRAY_PUSH(
            &tallying->known_tasks,
            {profile->samples.count - 1, intern(&tallying->groups, group, sizeof(group))});
    }

    struct tally_task task = tallying->known_tasks.items[number];
    profile->samples.items[task.sample].count += samples->count;
    profile->samples.items[task.sample].weight += samples->weight;
    return task;
}

static uint32_t find_tally(struct tallying *tallying, struct tally_task task, uint32_t code,
                           uint32_t place, uint32_t level)
{
    struct profile *profile = tallying->profile;
    uint32_t pair[] = {task.group, code};
    uint32_t number = intern(&tallying->pairs, pair, sizeof(pair));

    if (number == tallying->sums.count) {
        struct profile_tally tally = {profile->samples.items[task.sample], .level = level};

        tally.total.stack = intern(&profile->recorded_stacks, &place, sizeof(place));
        ARRAY_PUSH(&profile->tallies, tally);
        ARRAY_PUSH(&tallying->sums, {});
    }
    if (task.group < DIRECT_GROUPS && code < DIRECT_CODES)
        tallying->direct_pairs[task.group * DIRECT_CODES + code] = number + 1;
    return number;
}

static ALWAYS_INLINE void enter_code(struct tallying *tallying, struct tally_task task,
                                     uint32_t code, uint32_t place, uint32_t level)
{
    uint32_t number = UINT32_MAX;

    if (task.group < DIRECT_GROUPS && code < DIRECT_CODES)
        number = tallying->direct_pairs[task.group * DIRECT_CODES + code] - 1;
    if (UNLIKELY(number == UINT32_MAX))
        number = find_tally(tallying, task, code, place, level);
    __builtin_prefetch(&tallying->sums.items[number]);
    ARRAY_PUSH(&tallying->open_tallies, number);
}

/* Each loop waits for memory once, since no step of it depends on the one before. */
static void enter(struct tallying *tallying, struct tally_task task, const uint32_t *frames,
                  size_t count)
{
    size_t first_step = tallying->steps.count, first_open = tallying->open_tallies.count;

    for (size_t i = count; i-- > 0;)
        ARRAY_PUSH(&tallying->steps, {frames[i], tallying->place_codes.items[frames[i]]});

    struct tally_step *step = tallying->steps.items + first_step;
    for (const struct tally_step *end = step + count; step < end; step++) {
        step->first_open = tallying->open_tallies.count;
        if (!(step->code & HAS_INLINED)) {
            enter_code(tallying, task, step->code, step->place, 0);
            continue;
        }

        const uint32_t *run = &tallying->inlined_codes.items[step->code & ~HAS_INLINED];
        for (uint32_t level = run[0]; level-- > 0;)
            enter_code(tallying, task, run[level + 1], step->place, level);
    }
    for (size_t i = first_open, end = tallying->open_tallies.count; i < end; i++) {
        struct tally_sum *sum = &tallying->sums.items[tallying->open_tallies.items[i]];

        if (!sum->depth++) {
            sum->count -= tallying->count;
            sum->weight -= tallying->weight;
        }
    }
}

static void leave_all_but(struct tallying *tallying, size_t kept)
{
    if (kept == tallying->steps.count)
        return;

    size_t first = tallying->steps.items[kept].first_open;
    for (size_t i = first, end = tallying->open_tallies.count; i < end; i++) {
        struct tally_sum *sum = &tallying->sums.items[tallying->open_tallies.items[i]];

        if (!--sum->depth) {
            sum->count += tallying->count;
            sum->weight += tallying->weight;
        }
    }
    tallying->steps.count = kept;
    tallying->open_tallies.count = first;
}

static void move_to(struct tallying *tallying, struct tally_task task, const uint32_t *frames,
                    size_t depth)
{
    size_t most = task.group == tallying->group ? LESSER(depth, tallying->steps.count) : 0;
    size_t shared = 0;

    while (shared < most && tallying->steps.items[shared].place == frames[depth - 1 - shared])
        shared++;
    leave_all_but(tallying, shared);
    tallying->group = task.group;
    enter(tallying, task, frames, depth - shared);
}

int tally_add_stack(struct tallying *tallying, const struct stack_record *record)
{
    struct profile *profile = tallying->profile;
    int error = profile_count_stack(profile, record);

    if (error)
        return error;
    if (!tallying->direct_pairs)
        tallying->direct_pairs =
            alloc_zeroed((size_t)DIRECT_GROUPS * DIRECT_CODES, sizeof(uint32_t));
    while (tallying->place_codes.count < profile->places.count)
        learn_place(tallying, &profile->places.items[tallying->place_codes.count]);

    /* The half nearer the root is mostly shared with the last stack. */
    for (size_t i = 0; i < record->samples.depth / 2; i++)
        __builtin_prefetch(&tallying->place_codes.items[record->frames[i]]);
    move_to(tallying, add_to_task(tallying, record), record->frames, record->samples.depth);

    uint64_t count = record->samples.count, weight = record->samples.weight;
    uint32_t leaf = tallying->open_tallies.items[tallying->open_tallies.count - 1];
    struct tally_sum *sum = &tallying->sums.items[leaf];

    sum->self_count += count;
    sum->self_weight += weight;
    sum->self_squares += (double)weight * (double)weight / (double)GREATER(count, 1);
    tallying->count += count;
    tallying->weight += weight;
    return 0;
}

void tally_end(struct tallying *tallying)
{
    leave_all_but(tallying, 0);
    for (size_t i = 0; i < tallying->sums.count; i++) {
        struct profile_tally *tally = &tallying->profile->tallies.items[i];
        const struct tally_sum *sum = &tallying->sums.items[i];

        tally->total.count = sum->count;
        tally->total.weight = sum->weight;
        tally->self_count = sum->self_count;
        tally->self_weight = sum->self_weight;
        tally->self_squares = sum->self_squares;
    }
    intern_free(&tallying->codes);
    intern_free(&tallying->tasks);
    intern_free(&tallying->groups);
    intern_free(&tallying->pairs);
    ARRAY_FREE(&tallying->known_tasks);
    ARRAY_FREE(&tallying->place_codes);
    ARRAY_FREE(&tallying->inlined_codes);
    ARRAY_FREE(&tallying->sums);
    ARRAY_FREE(&tallying->steps);
    ARRAY_FREE(&tallying->open_tallies);
    free(TAKE(tallying->direct_pairs));
}
