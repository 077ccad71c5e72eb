/* One line for each distinct stack: "comm;outermost;...;leaf VALUE". */
#include "export/profile_format.h"

#include "base/cleanup.h"
#include "base/text.h"

#define INCOMPLETE "[incomplete]"
#define KEY_BITS 128
#define PREFETCH_DISTANCE ((size_t)8)
#define MAX_KEPT_NAMES 256

/*
 * A sample's line is a run of names. Lines are sorted a few names at a time, by keys made of the
 * names' ranks, since to compare whole stacks would wait for memory at every step.
 */
struct line {
    unsigned __int128 key;
    uint32_t sample;
    uint32_t comm;
    bool repeats_previous;
} __attribute__((packed, aligned(8)));

/* Lines whose first `depth` names are the same. */
struct tie {
    size_t first, count, depth;
};

struct name {
    const char *text;
    size_t length;
};

/* The first names of the last line, most of which the next one repeats. */
struct beginning {
    struct strbuf text;
    uint32_t ranks[MAX_KEPT_NAMES];
    size_t offsets[MAX_KEPT_NAMES + 1];
    size_t count;
};

/* A name is first known by its id in `texts`, and then by its rank in the alphabet, from 1. */
struct folding {
    const struct profile *profile;
    struct interner texts;
    struct name *names; /* by rank */
    uint32_t *frame_names;
    uint32_t incomplete;
    unsigned rank_bits;
    struct line *lines;
    ARRAY(struct tie) ties;
    struct beginning beginning;
    struct strbuf scratch;
};

/* The format has no escapes. Readers split at ';', and take a number after a space for a value. */
static uint32_t add_name(struct folding *folding, const char *name)
{
    struct strbuf *text = &folding->scratch;

    text->length = 0;
    text_add_printable(text, name, strlen(name));
    if (!text->length)
        strbuf_add_string(text, "[unnamed]");
    strbuf_string(text);
    for (char *at = text->data; (at = strchr(at, ';'));)
        *at = ':';

    char *space = strrchr(text->data, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    return intern(&folding->texts, text->data, text->length);
}

/* Flame graph tools know a frame's kind by these. A folded file gets back those that it had. */
static const char *ending_of(const struct profile *profile, const struct profile_function *function)
{
    const char *format = profile->totals.imported_from;

    if (function->is_inlined)
        return "_[i]";
    if (!format || strcmp(format, "folded") != 0)
        return "";
    return function->module.kind == FRAME_KERNEL ? "_[k]"
           : function->module.kind == FRAME_JIT  ? "_[j]"
                                                 : "";
}

static void add_names(struct folding *folding)
{
    const struct profile *profile = folding->profile;
    AUTO_FREE uint32_t *function_names =
        alloc_resize(NULL, profile->functions.count, sizeof(uint32_t));
    const char *comm = NULL;
    uint32_t comm_name = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        AUTO_FREE char *name = alloc_printf("%s%s", function->name, ending_of(profile, function));

        function_names[i] = add_name(folding, name);
    }
    for (size_t i = 0; i < profile->frames.count; i++)
        folding->frame_names[i] = function_names[profile->frames.items[i].function];
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (profile->samples.items[i].comm != comm) {
            comm = profile->samples.items[i].comm;
            comm_name = add_name(folding, comm);
        }
        folding->lines[i] = (struct line){.sample = i, .comm = comm_name};
    }
    folding->incomplete = add_name(folding, INCOMPLETE);
}

static int alphabetically(const void *left, const void *right, void *texts)
{
    return strcmp(intern_bytes(texts, *(const uint32_t *)left),
                  intern_bytes(texts, *(const uint32_t *)right));
}

static void rank_names(struct folding *folding)
{
    size_t count = intern_count(&folding->texts);
    AUTO_FREE uint32_t *order = alloc_resize(NULL, count, sizeof(*order));
    AUTO_FREE uint32_t *ranks = alloc_resize(NULL, count, sizeof(*ranks));

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), alphabetically, &folding->texts);
    folding->names = alloc_zeroed(count + 1, sizeof(*folding->names));
    for (size_t i = 0; i < count; i++) {
        ranks[order[i]] = i + 1;
        folding->names[i + 1] = (struct name){intern_bytes(&folding->texts, order[i]),
                                              intern_size(&folding->texts, order[i])};
    }
    for (size_t i = 0; i < folding->profile->frames.count; i++)
        folding->frame_names[i] = ranks[folding->frame_names[i]];
    for (size_t i = 0; i < folding->profile->samples.count; i++)
        folding->lines[i].comm = ranks[folding->lines[i].comm];
    folding->incomplete = ranks[folding->incomplete];
    folding->rank_bits = 64 - __builtin_clzll(count);
}

/* The names of one line. */
struct path {
    uint32_t prefix[2];
    size_t prefix_count;
    struct profile_stack stack;
};

static struct path path_of(const struct folding *folding, const struct line *line)
{
    const struct profile_sample *sample = &folding->profile->samples.items[line->sample];
    struct path path = {.stack = profile_stack(folding->profile, sample->stack)};

    if (!folding->profile->totals.unknown.comms)
        path.prefix[path.prefix_count++] = line->comm;
    if (sample->end != STACK_COMPLETE)
        path.prefix[path.prefix_count++] = folding->incomplete;
    return path;
}

/* 0 past the leaf. */
static uint32_t rank_at(const struct folding *folding, const struct path *path, size_t depth)
{
    if (depth < path->prefix_count)
        return path->prefix[depth];
    depth -= path->prefix_count;
    return depth < path->stack.depth
               ? folding->frame_names[path->stack.frames[path->stack.depth - 1 - depth]]
               : 0;
}

/*
 * Sorted lines lie all over memory. Each step of the way to one's frames is asked for in turn.
 * Unless this is inlined, gcc drops the call as one without effect.
 */
static ALWAYS_INLINE void prefetch_after(const struct folding *folding, size_t index)
{
    const struct profile *profile = folding->profile;
    const struct profile_sample *samples = profile->samples.items;
    const struct line *line = &folding->lines[index];

    if (index + 3 * PREFETCH_DISTANCE >= profile->samples.count)
        return;
    __builtin_prefetch(&samples[line[3 * PREFETCH_DISTANCE].sample].count);
    __builtin_prefetch(&samples[line[3 * PREFETCH_DISTANCE].sample].end);
    __builtin_prefetch(&profile->stacks.items[samples[line[2 * PREFETCH_DISTANCE].sample].stack]);

    struct profile_stack stack = path_of(folding, &line[PREFETCH_DISTANCE]).stack;
    __builtin_prefetch(stack.frames);
    __builtin_prefetch(stack.frames + stack.depth / 2);
    __builtin_prefetch(stack.frames + stack.depth - 1);
}

static int by_key(const void *left, const void *right)
{
    return COMPARE(((const struct line *)left)->key, ((const struct line *)right)->key);
}

static void break_tie(struct folding *folding, struct tie tie)
{
    struct line *lines = folding->lines + tie.first;
    size_t next_depth = tie.depth + KEY_BITS / folding->rank_bits;

    for (size_t i = 0; i < tie.count; i++) {
        struct path path = path_of(folding, &lines[i]);
        unsigned __int128 key = 0;

        prefetch_after(folding, tie.first + i);
        for (size_t depth = tie.depth; depth < next_depth; depth++)
            key = key << folding->rank_bits | rank_at(folding, &path, depth);
        lines[i].key = key;
    }
    qsort(lines, tie.count, sizeof(*lines), by_key);
    for (size_t first = 0, end; first < tie.count; first = end) {
        bool goes_on = lines[first].key & ((1ULL << folding->rank_bits) - 1);

        for (end = first + 1; end < tie.count && lines[end].key == lines[first].key; end++)
            lines[end].repeats_previous = !goes_on;
        if (goes_on && end - first > 1)
            ARRAY_PUSH(&folding->ties, {tie.first + first, end - first, next_depth});
    }
}

/* Each pass goes through the lines in order, as the prefetching expects. */
static void sort_lines(struct folding *folding)
{
    ARRAY_PUSH(&folding->ties, {0, folding->profile->samples.count});
    while (folding->ties.count) {
        __auto_type pass = TAKE_LEAVING(folding->ties, (__typeof__(folding->ties)){});

        ARRAY_FOREACH (tie, &pass)
            break_tie(folding, *tie);
        ARRAY_FREE(&pass);
    }
}

/* Time is in microseconds, as flame graph tools expect. */
static uint64_t shown_value(const struct profile *profile, uint64_t value)
{
    return profile->totals.unit == UNIT_NANOSECONDS ? (value + 500) / 1000 : value;
}

static void update_beginning(struct folding *folding, const struct path *path, size_t count)
{
    struct beginning *beginning = &folding->beginning;
    size_t i = 0, comparable = LESSER(count, beginning->count);

    while (i < comparable && beginning->ranks[i] == rank_at(folding, path, i))
        i++;
    for (beginning->text.length = beginning->offsets[i]; i < count; i++) {
        struct name name = folding->names[beginning->ranks[i] = rank_at(folding, path, i)];

        strbuf_add(&beginning->text, name.text, name.length);
        strbuf_add_char(&beginning->text, ';');
        beginning->offsets[i + 1] = beginning->text.length;
    }
    beginning->count = count;
}

static int write_line(struct folding *folding, const struct line *line, uint64_t value,
                      struct strbuf *out, struct output *output)
{
    struct path path = path_of(folding, line);
    size_t count = path.prefix_count + path.stack.depth;
    int error = 0;

    update_beginning(folding, &path, LESSER(count - 1, MAX_KEPT_NAMES));
    strbuf_add(out, folding->beginning.text.data, folding->beginning.text.length);
    for (size_t i = folding->beginning.count; !error && i < count; i++) {
        struct name name = folding->names[rank_at(folding, &path, i)];

        strbuf_add(out, name.text, name.length);
        strbuf_add_char(out, i + 1 < count ? ';' : ' ');
        error = profile_drain_if_large(output, out);
    }
    strbuf_add_unsigned(out, shown_value(folding->profile, value));
    strbuf_add_char(out, '\n');
    return error;
}

static int write_lines(struct folding *folding, struct output *output)
{
    const struct profile *profile = folding->profile;
    CLEANUP(strbuf_free) struct strbuf out = {};
    uint64_t value = 0;
    int error = 0;

    for (size_t i = 0; !error && i < profile->samples.count; i++) {
        const struct line *line = &folding->lines[i];

        prefetch_after(folding, i);
        value += profile_value(profile, &profile->samples.items[line->sample]);
        if (i + 1 == profile->samples.count || !line[1].repeats_previous)
            error = write_line(folding, line, TAKE_LEAVING(value, 0), &out, output);
    }
    return error ?: output_drain(output, &out);
}

static void folding_free(struct folding *folding)
{
    intern_free(&folding->texts);
    free(folding->names);
    free(folding->frame_names);
    free(folding->lines);
    strbuf_free(&folding->beginning.text);
    strbuf_free(&folding->scratch);
}

int profile_write_folded(const struct profile *profile, const struct profile_layout *layout,
                         struct output *output)
{
    CLEANUP(folding_free) struct folding folding = {profile};

    folding.frame_names = alloc_resize(NULL, profile->frames.count, sizeof(uint32_t));
    folding.lines = alloc_resize(NULL, profile->samples.count, sizeof(*folding.lines));
    add_names(&folding);
    rank_names(&folding);
    sort_lines(&folding);
    return write_lines(&folding, output);
}
