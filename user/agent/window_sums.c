#include "agent/window_sums.h"

#include <string.h>

#include "base/cleanup.h"
#include "sonde/syscall_sum.h"

/* What the tables and the allocator add to each record that is kept. */
#define ENTRY_BYTES 64

/* One track as it is written. */
struct writing {
    const struct window_sums *sums;
    struct strbuf *out;
    uint32_t *numbers[DEFINED_COUNT]; /* by the namer's number: 1 + the track's, or 0 */
    uint32_t counts[DEFINED_COUNT];
};

static void *definition_of(const struct window_sums *sums, enum defined what, uint32_t number)
{
    return sums->definitions.data + sums->offsets[what].items[number];
}

static void keep(struct window_sums *sums, enum defined what, const struct record_header *record)
{
    ARRAY_PUSH(&sums->offsets[what], sums->definitions.length);
    strbuf_add(&sums->definitions, record, record->size);
    sums->bytes += record->size + ENTRY_BYTES;
}

static void keep_module_file(struct window_sums *sums, const struct module_file_record *record)
{
    struct module_file_record *copy = NEW(struct module_file_record);

    *copy = *record;
    free(idmap_put(&sums->module_files, record->module, copy));
}

static void keep_frame_source(struct window_sums *sums, const struct frame_source_record *record)
{
    free(idmap_put(&sums->frame_sources, record->frame, alloc_copy(record, record->header.size)));
    sums->bytes += record->header.size + ENTRY_BYTES;
}

static void rename_frame(struct window_sums *sums, const struct frame_symbol_record *naming)
{
    struct frame_record *frame = definition_of(sums, DEFINED_FRAMES, naming->frame);

    frame->symbol = naming->symbol;
}

static enum track track_of(const struct record_header *stack)
{
    if (stack->flags & STACK_IS_SYSCALL)
        return TRACK_SYSCALLS;
    return stack_state(stack) == STATE_RUNNING ? TRACK_CPU : TRACK_OFF_CPU;
}

/* Only samples are kept apart by thread and CPU, so a pool of idle threads is one stack. */
static void add_stack(struct window_sums *sums, const struct stack_record *stack)
{
    enum track track = track_of(&stack->header);
    struct track_sums *summed = &sums->tracks[track];

    sums->scratch.length = 0;
    strbuf_add(&sums->scratch, stack, stack->header.size);

    struct stack_record *key = (void *)sums->scratch.data;
    key->header.flags &= ~STACK_IS_SYSCALL;
    key->header.time = key->samples.count = key->samples.weight = 0;
    if (track != TRACK_CPU)
        key->header.tid = key->samples.cpu = 0;

    uint32_t number = intern(&summed->stacks, key, key->header.size);
    if (number == summed->sums.count) {
        ARRAY_PUSH(&summed->sums, ((struct stack_sum){0, 0, UINT64_MAX, stack->header.tid}));
        sums->bytes += key->header.size + sizeof(struct stack_sum) + ENTRY_BYTES;
    }

    struct stack_sum *sum = &summed->sums.items[number];
    sum->count += stack->samples.count;
    sum->weight += stack->samples.weight;
    sum->time = LESSER(sum->time, stack->header.time);
    if (sum->tid != stack->header.tid)
        sum->tid = 0;
}

static int accept_record(struct record_sink *sink, const struct record_header *record)
{
    struct window_sums *sums = CONTAINER_OF(sink, struct window_sums, sink);

    if (record->kind == RECORD_STACK)
        add_stack(sums, (const void *)record);
    else if (record->kind == RECORD_FRAME)
        keep(sums, DEFINED_FRAMES, record);
    else if (record->kind == RECORD_SYMBOL)
        keep(sums, DEFINED_SYMBOLS, record);
    else if (record->kind == RECORD_MODULE)
        keep(sums, DEFINED_MODULES, record);
    else if (record->kind == RECORD_OWNER)
        keep(sums, DEFINED_OWNERS, record);
    else if (record->kind == RECORD_STRING)
        keep(sums, DEFINED_STRINGS, record);
    else if (record->kind == RECORD_FRAME_SOURCE)
        keep_frame_source(sums, (const void *)record);
    else if (record->kind == RECORD_MODULE_FILE)
        keep_module_file(sums, (const void *)record);
    else if (record->kind == RECORD_FRAME_SYMBOL)
        rename_frame(sums, (const void *)record);
    return 0;
}

void window_sums_init(struct window_sums *sums)
{
    *sums = (struct window_sums){.sink.accept = accept_record};
}

/* Writes the record unless the number has been defined, and returns the track's own number. */
static uint32_t define_as(struct writing *writing, enum defined what, uint32_t number,
                          const struct record_header *record)
{
    if (!writing->numbers[what][number]) {
        writing->numbers[what][number] = ++writing->counts[what];
        strbuf_add(writing->out, record, record->size);
    }
    return writing->numbers[what][number] - 1;
}

static uint32_t define(struct writing *writing, enum defined what, uint32_t number)
{
    return define_as(writing, what, number, definition_of(writing->sums, what, number));
}

static uint32_t define_module(struct writing *writing, uint32_t number)
{
    bool is_new = !writing->numbers[DEFINED_MODULES][number];
    const struct module_file_record *file = idmap_get(&writing->sums->module_files, number);
    uint32_t own = define(writing, DEFINED_MODULES, number);

    if (is_new && file) {
        struct module_file_record renumbered = *file;

        renumbered.module = own;
        strbuf_add(writing->out, &renumbered, sizeof(renumbered));
    }
    return own;
}

static uint32_t define_string(struct writing *writing, uint32_t number)
{
    return number == NO_STRING ? NO_STRING : define(writing, DEFINED_STRINGS, number);
}

static void write_source(struct writing *writing, const struct frame_source_record *source,
                         uint32_t frame)
{
    AUTO_FREE struct frame_source_record *copy = alloc_copy(source, source->header.size);

    copy->frame = frame;
    for (struct source_level *at = copy->levels; at < copy->levels + copy->count; at++) {
        at->function = define_string(writing, at->function);
        at->file = define_string(writing, at->file);
    }
    strbuf_add(writing->out, copy, copy->header.size);
}

static uint32_t define_frame(struct writing *writing, uint32_t number)
{
    struct frame_record frame =
        *(const struct frame_record *)definition_of(writing->sums, DEFINED_FRAMES, number);

    if (writing->numbers[DEFINED_FRAMES][number])
        return writing->numbers[DEFINED_FRAMES][number] - 1;
    frame.module = define_module(writing, frame.module);
    if (frame.symbol != NO_SYMBOL)
        frame.symbol = define(writing, DEFINED_SYMBOLS, frame.symbol);

    const struct frame_source_record *source = idmap_get(&writing->sums->frame_sources, number);
    uint32_t own = define_as(writing, DEFINED_FRAMES, number, &frame.header);
    if (source)
        write_source(writing, source, own);
    return own;
}

static void write_stack(struct writing *writing, struct stack_record *stack)
{
    size_t depth = stack->samples.depth;

    for (size_t i = 0; i < depth; i++)
        stack->frames[i] = define_frame(writing, stack->frames[i]);
    if (stack_owner(stack) != NO_OWNER)
        stack->frames[depth] = define(writing, DEFINED_OWNERS, stack_owner(stack));
    strbuf_add(writing->out, stack, stack->header.size);
}

void window_sums_write(const struct window_sums *sums, enum track track, uint64_t start,
                       uint64_t end, struct strbuf *out)
{
    const struct track_sums *summed = &sums->tracks[track];
    struct writing writing = {sums, out};
    CLEANUP(strbuf_free) struct strbuf copy = {};

    for (int what = 0; what < DEFINED_COUNT; what++)
        writing.numbers[what] = alloc_zeroed(sums->offsets[what].count + 1, sizeof(uint32_t));
    for (size_t i = 0; i < summed->sums.count; i++) {
        const struct stack_sum *sum = &summed->sums.items[i];

        copy.length = 0;
        strbuf_add(&copy, intern_bytes(&summed->stacks, i), intern_size(&summed->stacks, i));

        struct stack_record *stack = (void *)copy.data;
        uint64_t time = GREATER(sum->time, start);
        stack->header.time = LESSER(time, end);
        stack->header.tid = sum->tid;
        stack->samples.count = sum->count;
        stack->samples.weight = sum->weight;
        write_stack(&writing, stack);
    }
    for (int what = 0; what < DEFINED_COUNT; what++)
        free(writing.numbers[what]);
}

void window_sums_clear(struct window_sums *sums)
{
    sums->bytes = 0;
    strbuf_free(&sums->definitions);
    strbuf_free(&sums->scratch);
    idmap_clear(&sums->module_files, free);
    idmap_clear(&sums->frame_sources, free);
    for (int what = 0; what < DEFINED_COUNT; what++)
        ARRAY_FREE(&sums->offsets[what]);
    for (int track = 0; track < TRACK_COUNT; track++) {
        intern_free(&sums->tracks[track].stacks);
        ARRAY_FREE(&sums->tracks[track].sums);
    }
}
