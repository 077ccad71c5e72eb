/* One line for each distinct stack: "comm;outermost;...;leaf VALUE". */
#include "export/profile_format.h"

#include "base/cleanup.h"
#include "base/text.h"

#define INCOMPLETE "[incomplete]"

/* A line is a run of ids in `names`. Stacks that differ only in their addresses share one. */
struct folding {
    const struct profile *profile;
    struct interner names;
    uint32_t *function_names;
    struct interner lines;
    ARRAY(uint64_t) counts; /* for each line */
    ARRAY(uint32_t) line;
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
    return intern(&folding->names, text->data, text->length);
}

/* The ending is the one by which flame graph tools know an inlined frame. */
static uint32_t add_function(struct folding *folding, const struct profile_function *function)
{
    AUTO_FREE char *name = alloc_printf("%s%s", function->name, function->is_inlined ? "_[i]" : "");

    return add_name(folding, name);
}

static void add_sample(struct folding *folding, const struct profile_sample *sample)
{
    struct profile_stack stack = profile_stack(folding->profile, sample->stack);

    folding->line.count = 0;
    ARRAY_PUSH(&folding->line, add_name(folding, sample->comm));
    if (sample->end != STACK_COMPLETE)
        ARRAY_PUSH(&folding->line, intern(&folding->names, INCOMPLETE, strlen(INCOMPLETE)));
    for (size_t i = stack.depth; i-- > 0;)
        ARRAY_PUSH(&folding->line,
                   folding->function_names[profile_function_at(folding->profile, stack, i)]);

    uint32_t line = intern(&folding->lines, folding->line.items,
                           folding->line.count * sizeof(*folding->line.items));
    if (line == folding->counts.count)
        ARRAY_PUSH(&folding->counts, 0);
    folding->counts.items[line] += profile_value(folding->profile, sample);
}

static size_t names_of(const struct folding *folding, uint32_t line, const uint32_t **names)
{
    *names = intern_bytes(&folding->lines, line);
    return intern_size(&folding->lines, line) / sizeof(**names);
}

static int alphabetically(const void *left, const void *right, void *context)
{
    const struct folding *folding = context;
    const uint32_t *a, *b;
    size_t a_count = names_of(folding, *(const uint32_t *)left, &a);
    size_t b_count = names_of(folding, *(const uint32_t *)right, &b);

    for (size_t i = 0; i < a_count && i < b_count; i++)
        if (a[i] != b[i])
            return strcmp(intern_bytes(&folding->names, a[i]), intern_bytes(&folding->names, b[i]));
    return COMPARE(a_count, b_count);
}

/* Time is in microseconds, as flame graph tools expect. */
static uint64_t shown_value(const struct profile *profile, uint64_t value)
{
    return profile->totals.unit == UNIT_NANOSECONDS ? (value + 500) / 1000 : value;
}

static int write_line(const struct folding *folding, uint32_t line, struct strbuf *out,
                      struct output *output)
{
    const uint32_t *names;
    size_t count = names_of(folding, line, &names);
    int error = 0;

    for (size_t i = 0; !error && i < count; i++) {
        strbuf_add_string(out, intern_bytes(&folding->names, names[i]));
        strbuf_add_char(out, i + 1 < count ? ';' : ' ');
        error = profile_drain_if_large(output, out);
    }
    strbuf_add_unsigned(out, shown_value(folding->profile, folding->counts.items[line]));
    strbuf_add_char(out, '\n');
    return error;
}

static int write_lines(struct folding *folding, struct output *output)
{
    size_t count = folding->counts.count;
    AUTO_FREE uint32_t *order = alloc_resize(NULL, count, sizeof(*order));
    CLEANUP(strbuf_free) struct strbuf out = {};
    int error = 0;

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), alphabetically, folding);
    for (size_t i = 0; !error && i < count; i++)
        error = write_line(folding, order[i], &out, output);
    return error ?: output_drain(output, &out);
}

static void folding_free(struct folding *folding)
{
    intern_free(&folding->names);
    intern_free(&folding->lines);
    free(folding->function_names);
    ARRAY_FREE(&folding->counts);
    ARRAY_FREE(&folding->line);
    strbuf_free(&folding->scratch);
}

int profile_write_folded(const struct profile *profile, const struct profile_layout *layout,
                         struct output *output)
{
    CLEANUP(folding_free) struct folding folding = {profile};

    folding.function_names = alloc_resize(NULL, profile->functions.count, sizeof(uint32_t));
    for (size_t i = 0; i < profile->functions.count; i++)
        folding.function_names[i] = add_function(&folding, &profile->functions.items[i]);
    ARRAY_FOREACH (sample, &profile->samples)
        add_sample(&folding, sample);
    return write_lines(&folding, output);
}
