#include "agent/store_intake.h"

#include <errno.h>

#include "agent/store_track.h"
#include "base/cleanup.h"

#define NOT_STORED UINT32_MAX

struct module {
    const struct module_record *record;
    uint64_t size, modified_ns;
    struct store_binary *binary; /* once a stack needs it */
};

/* A symbol or a string, and its number in the file that last needed it. */
struct name {
    const struct record_header *record;
    const struct store_binary *binary;
    uint32_t number;
};

struct frame {
    const struct frame_record *record;
    const struct frame_source_record *source;
    uint32_t symbol, stored;
};

struct intake {
    struct store_symbols *symbols;
    ARRAY(struct module) modules;
    ARRAY(struct name) functions, strings;
    ARRAY(struct frame) frames;
    ARRAY(const struct owner_record *) owners;
    ARRAY(const struct stack_record *) stacks;
    uint64_t clock_offset;
    struct strbuf entry, scratch;
    struct store_track track;
};

static void intake_free(struct intake *intake)
{
    ARRAY_FREE(&intake->modules);
    ARRAY_FREE(&intake->functions);
    ARRAY_FREE(&intake->strings);
    ARRAY_FREE(&intake->frames);
    ARRAY_FREE(&intake->owners);
    ARRAY_FREE(&intake->stacks);
    strbuf_free(&intake->entry);
    strbuf_free(&intake->scratch);
    store_track_free(&intake->track);
}

static bool note_source(struct intake *intake, const struct frame_source_record *source)
{
    if (source->frame >= intake->frames.count)
        return false;
    for (const struct source_level *at = source->levels; at < source->levels + source->count; at++)
        if ((at->function != NO_STRING && at->function >= intake->strings.count) ||
            (at->file != NO_STRING && at->file >= intake->strings.count))
            return false;
    intake->frames.items[source->frame].source = source;
    return true;
}

static void carry(struct intake *intake, const struct record_header *record)
{
    intake->scratch.length = 0;

    struct record_header *copy =
        memcpy(strbuf_reserve(&intake->scratch, record->size), record, record->size);
    copy->time =
        store_is_setting(record) || !record->time ? 0 : record->time + intake->clock_offset;
    store_track_carry(&intake->track, copy);
}

static bool note(struct intake *intake, const struct record_header *record)
{
    const struct module_file_record *file = (const void *)record;
    const struct frame_symbol_record *naming = (const void *)record;
    const struct frame_record *frame = (const void *)record;

    switch (record->kind) {
    case RECORD_MODULE:
        return ARRAY_PUSH(&intake->modules, {(const void *)record});
    case RECORD_MODULE_FILE:
        if (file->module >= intake->modules.count)
            return false;
        intake->modules.items[file->module].size = file->size;
        intake->modules.items[file->module].modified_ns = file->modified_ns;
        return true;
    case RECORD_SYMBOL:
        return ARRAY_PUSH(&intake->functions, {record});
    case RECORD_STRING:
        return ARRAY_PUSH(&intake->strings, {record});
    case RECORD_OWNER:
        return ARRAY_PUSH(&intake->owners, (const void *)record);
    case RECORD_FRAME:
        ARRAY_PUSH(&intake->frames, {frame, NULL, frame->symbol, NOT_STORED});
        return frame->module < intake->modules.count &&
               (frame->symbol == NO_SYMBOL || frame->symbol < intake->functions.count);
    case RECORD_FRAME_SYMBOL:
        if (naming->frame >= intake->frames.count || naming->symbol >= intake->functions.count)
            return false;
        intake->frames.items[naming->frame].symbol = naming->symbol;
        return true;
    case RECORD_FRAME_SOURCE:
        return note_source(intake, (const void *)record);
    case RECORD_STACK:
        return ARRAY_PUSH(&intake->stacks, (const void *)record);
    case RECORD_CLOCK:
        intake->clock_offset = ((const struct clock_record *)record)->realtime_ns - record->time;
        return true;
    case RECORD_SLICE:
    case RECORD_END:
        return true;
    default:
        if (store_can_carry(record))
            carry(intake, record);
        return store_can_carry(record);
    }
}

static void add_text(struct strbuf *out, const char *text)
{
    strbuf_add(out, text, strlen(text) + 1);
}

static struct store_binary *binary_of(struct intake *intake, struct module *module)
{
    struct strbuf *entry = &intake->scratch;

    if (module->binary)
        return module->binary;
    entry->length = 0;
    store_add_number(entry, module->record->kind);
    store_add_number(entry, module->size);
    store_add_number(entry, module->modified_ns);
    store_add_number(entry, module->record->build_id_size);
    strbuf_add(entry, module->record->build_id, module->record->build_id_size);
    add_text(entry, module->record->path);
    return module->binary = store_symbols_use(intake->symbols, entry);
}

/* Adds the name's number in the binary's file plus 1, or 0 for none, to the entry being made. */
static void add_name(struct intake *intake, struct store_binary *binary, struct name *name)
{
    struct strbuf *entry = &intake->scratch;

    if (name && name->binary != binary) {
        const struct symbol_record *symbol = (const void *)name->record;
        bool is_symbol = name->record->kind == RECORD_SYMBOL;

        entry->length = 0;
        if (is_symbol) {
            store_add_number(entry, symbol->address);
            store_add_number(entry, symbol->size);
        }
        add_text(entry, is_symbol ? symbol->name : ((struct string_record *)name->record)->text);
        name->binary = binary;
        name->number =
            store_binary_number(binary, is_symbol ? STORE_ENTRY_SYMBOL : STORE_ENTRY_STRING,
                                entry->data, entry->length);
    }
    store_add_number(&intake->entry, name ? name->number + 1 : 0);
}

static struct name *string_at(const struct intake *intake, uint32_t number)
{
    return number == NO_STRING ? NULL : &intake->strings.items[number];
}

static bool store_new_frame(struct intake *intake, struct frame *frame)
{
    struct store_binary *binary = binary_of(intake, &intake->modules.items[frame->record->module]);
    size_t level_count = frame->source ? frame->source->count : 0;
    struct strbuf *entry = &intake->entry;

    entry->length = 0;
    store_add_number(entry, frame->record->address);
    add_name(intake, binary,
             frame->symbol == NO_SYMBOL ? NULL : &intake->functions.items[frame->symbol]);
    store_add_number(entry, level_count);
    for (size_t i = 0; i < level_count; i++) {
        const struct source_level *level = &frame->source->levels[i];

        add_name(intake, binary, string_at(intake, level->function));
        add_name(intake, binary, string_at(intake, level->file));
        store_add_number(entry, level->line);
    }

    uint32_t number = store_binary_number(binary, STORE_ENTRY_FRAME, entry->data, entry->length);
    frame->stored = store_frame(binary->use, number);
    return number < STORE_MAX_FRAMES && binary->use < STORE_MAX_REFERENCES;
}

static uint32_t context_of(struct intake *intake, const struct stack_record *stack)
{
    struct store_context context = {stack->header.pid, stack->header.tid, stack->samples.cpu,
                                    stack->samples.end, stack->header.flags & ~STACK_HAS_OWNER};
    uint32_t owner = stack_owner(stack);
    struct strbuf *bytes = &intake->scratch;

    memcpy(context.comm, stack->samples.comm, strnlen(stack->samples.comm, COMM_SIZE));
    context.flags |= owner == NO_OWNER ? 0 : STACK_HAS_OWNER;
    bytes->length = 0;
    strbuf_add(bytes, &context, sizeof(context));
    if (owner != NO_OWNER) {
        strbuf_add(bytes, intake->owners.items[owner]->process, COMM_SIZE);
        add_text(bytes, intake->owners.items[owner]->cgroup);
    }
    return intern(&intake->track.contexts, bytes->data, bytes->length);
}

static int add_stack(struct intake *intake, const struct stack_record *stack)
{
    uint32_t key[1 + STORE_MAX_DEPTH], owner = stack_owner(stack);
    size_t depth = stack->samples.depth;

    if (depth > STORE_MAX_DEPTH)
        return -E2BIG;
    if (owner != NO_OWNER && owner >= intake->owners.count)
        return -EBADMSG;
    key[0] = context_of(intake, stack);
    for (size_t i = 1; i <= depth; i++) {
        if (stack->frames[depth - i] >= intake->frames.count)
            return -EBADMSG;

        struct frame *frame = &intake->frames.items[stack->frames[depth - i]];
        if (frame->stored == NOT_STORED && !store_new_frame(intake, frame))
            return -E2BIG;
        key[i] = frame->stored;
    }
    store_track_add(&intake->track, key, depth,
                    (struct store_sums){stack->samples.count, stack->samples.weight});
    return 0;
}

static int take_in_track(struct store_symbols *symbols, const struct strbuf *bytes,
                         struct store_window_file *file, unsigned section)
{
    CLEANUP(intake_free) struct intake intake = {symbols};
    struct cursor records = cursor_over(bytes->data, bytes->length);

    for (const struct record_header *record; (record = store_next_record(&records));)
        if (!note(&intake, record))
            return -EBADMSG;
    if (records.failed)
        return -EBADMSG;
    /* Only now is all known about the frames. */
    ARRAY_FOREACH (stack, &intake.stacks) {
        int error = add_stack(&intake, *stack);

        if (error)
            return error;
    }
    return store_track_pack(&intake.track, file, section);
}

int store_take_in(struct store_symbols *symbols, const struct window *window,
                  struct store_window_file *file)
{
    for (unsigned track = 0; track < TRACK_COUNT; track++) {
        const struct strbuf *records = &window->tracks[track];
        int error = records->length ? take_in_track(symbols, records, file, track) : 0;

        if (error)
            return error;
    }
    ARRAY_FOREACH (binary, &symbols->in_use)
        ARRAY_PUSH(&file->references, {(*binary)->name, (*binary)->counts[STORE_ENTRY_FRAME]});
    return 0;
}
