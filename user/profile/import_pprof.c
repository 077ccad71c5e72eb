#include "profile/import.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/idmap.h"
#include "base/log.h"
#include "profile/builder.h"
#include "profile/pprof.h"

#define MAX_FILE_MIB 512
#define READ_SIZE (1 << 20)
/* Real files need under half of this to be decoded. One of empty messages would need far more. */
#define MEMORY_PER_BYTE 32
#define SPARE_MEMORY (1 << 20)
#define MAX_MEMORY ((size_t)4 << 30)
#define MAX_SAMPLE_TYPES 64
#define MAX_COMMENTS 32
#define NO_COLUMN SIZE_MAX
#define NO_PLACE UINT32_MAX
#define FIELD_TAGS "\x0a\x12\x1a\x22\x2a\x32\x38\x40\x48\x50\x5a\x60\x68\x6a\x70\x7a"

/* A string of the file is the profile's text of the same number. */
struct reading {
    struct profile *profile;
    const char *name;
    ProtobufCAllocator allocator;
    size_t memory_left;
    bool is_out_of_memory;
    Pprof__Profile *file;
    const char *fault; /* the first that was found */

    size_t value_column, count_column;
    uint64_t scale;
    struct idmap mappings, functions, locations; /* to elements of the file's arrays */
    uint32_t *symbols;                           /* for each string, plus 1 */
    uint32_t no_stack;
    size_t unnamed_count;
    ARRAY(uint32_t) places;
};

bool import_starts_pprof(const struct strbuf *head)
{
    if (!head->length || !*head->data || !strchr(FIELD_TAGS, *head->data))
        return false;
    /* No text has these, and a message's first ids, lengths and tags are among them. */
    for (size_t i = 0; i < head->length; i++)
        if ((unsigned char)head->data[i] < '\t')
            return true;
    return false;
}

static void *allocate(void *context, size_t size)
{
    struct reading *reading = context;

    if (size > reading->memory_left) {
        reading->is_out_of_memory = true;
        return NULL;
    }
    reading->memory_left -= size;
    return alloc_resize(NULL, size, 1);
}

static void release(void *context, void *memory)
{
    free(memory);
}

static void allow_memory_for(struct reading *reading, size_t size)
{
    reading->memory_left = LESSER(SPARE_MEMORY + size * MEMORY_PER_BYTE, MAX_MEMORY);
}

static void note_fault(struct reading *reading, const char *fault)
{
    reading->fault = reading->fault ?: fault;
}

static uint32_t text_at(struct reading *reading, uint64_t index)
{
    if (index < reading->file->n_strings)
        return index;
    note_fault(reading, "it uses a string that it has not defined");
    return 0;
}

static const char *string_at(struct reading *reading, uint64_t index)
{
    return reading->profile->texts.items[text_at(reading, index)];
}

static bool string_is(struct reading *reading, uint64_t index, const char *text)
{
    return strcmp(string_at(reading, index), text) == 0;
}

static void define(struct reading *reading, struct idmap *map, uint64_t id, void *element)
{
    if (!id || idmap_put(map, id, element))
        note_fault(reading, "an id is 0, or is defined twice");
}

static void *find(struct reading *reading, const struct idmap *map, uint64_t id)
{
    void *element = idmap_get(map, id);

    if (!element)
        note_fault(reading, "it uses an id that it has not defined");
    return element;
}

static bool is_build_id(const char *text)
{
    size_t length = strlen(text);

    return length % 2 == 0 && length / 2 <= MODULE_BUILD_ID_MAX &&
           strspn(text, "0123456789abcdef") == length;
}

static enum frame_kind kind_of(const Pprof__Mapping *mapping, const char *path)
{
    if (mapping->start >= PPROF_KERNEL_START && strcmp(path, "[vsyscall]") != 0)
        return FRAME_KERNEL;
    if (strstr(path, "[kernel") == path)
        return FRAME_KERNEL;
    if (strstr(path, "[JIT]") == path || strstr(path, "[anon") == path ||
        strcmp(path, "//anon") == 0)
        return FRAME_JIT;
    return strcmp(path, BUILDER_LABEL_MODULE) == 0 ? FRAME_LABEL : FRAME_NATIVE;
}

/* Mapping N is module N, and one more is for the locations without a mapping. */
static void add_modules(struct reading *reading)
{
    for (size_t i = 0; i < reading->file->n_mappings; i++) {
        const Pprof__Mapping *mapping = reading->file->mappings[i];
        const char *path = string_at(reading, mapping->path_string);
        const char *build_id = string_at(reading, mapping->build_id_string);
        struct profile_module module = {
            .path = *path ? path : IMPORT_UNKNOWN_MODULE,
            .kind = kind_of(mapping, path),
            .build_id = is_build_id(build_id) ? build_id : "",
            .has_file_addresses = *path && !mapping->start && !mapping->file_offset &&
                                  mapping->limit == PPROF_WHOLE_LIMIT,
        };

        builder_add_module(reading->profile, module);
        define(reading, &reading->mappings, mapping->id, &reading->file->mappings[i]);
        if (*path && *path != '[')
            reading->profile->totals.unknown.modules = false;
    }
    builder_add_module(reading->profile, (struct profile_module){IMPORT_UNKNOWN_MODULE});
}

static struct source_level level_of(struct reading *reading, const Pprof__Line *line)
{
    const Pprof__Function *function =
        line->function_id ? find(reading, &reading->functions, line->function_id) : NULL;
    struct source_level level = {NO_STRING, NO_STRING};

    if (!function)
        return level;
    if (*string_at(reading, function->name_string))
        level.function = function->name_string;
    else if (*string_at(reading, function->linker_name_string))
        level.function = function->linker_name_string;
    if (*string_at(reading, function->file_string))
        level.file = function->file_string;
    level.line = line->line > 0 && line->line <= UINT32_MAX ? line->line : 0;
    return level;
}

static uint32_t symbol_named(struct reading *reading, uint32_t text)
{
    const char *name = string_at(reading, text);

    if (!reading->symbols[text])
        reading->symbols[text] = 1 + builder_add_symbol(reading->profile, name, strlen(name));
    return reading->symbols[text] - 1;
}

/* Location N is place N. */
static void add_place(struct reading *reading, const Pprof__Location *location)
{
    struct source_level levels[MAX_SOURCE_LEVELS];
    size_t count = LESSER(location->n_lines, COUNT_OF(levels));
    struct profile_place place = {location->address, reading->file->n_mappings, NO_SYMBOL};
    /* pprof itself takes an unknown mapping for none. */
    Pprof__Mapping **mapping = idmap_get(&reading->mappings, location->mapping_id);

    if (mapping) {
        place.module = mapping - reading->file->mappings;
        if (reading->profile->modules.items[place.module].kind != FRAME_KERNEL &&
            place.address >= (*mapping)->start)
            place.address += (*mapping)->file_offset - (*mapping)->start;
    }
    if (count < location->n_lines)
        note_fault(reading, "an address has more than 255 inlined functions");
    for (size_t i = 0; i < count; i++)
        levels[i] = level_of(reading, location->lines[i]);
    if (count && levels[count - 1].function != NO_STRING)
        place.symbol = symbol_named(reading, TAKE_LEAVING(levels[count - 1].function, NO_STRING));
    else
        reading->unnamed_count++;
    /* A bare name leaves room for the lines that --debug-dir may find. */
    if (count == 1 && levels[0].file == NO_STRING)
        count = 0;
    builder_add_place(reading->profile, place, levels, count);
}

static void add_definitions(struct reading *reading)
{
    Pprof__Profile *file = reading->file;

    add_modules(reading);
    for (size_t i = 0; i < file->n_functions; i++)
        define(reading, &reading->functions, file->functions[i]->id, file->functions[i]);
    for (size_t i = 0; !reading->fault && i < file->n_locations; i++) {
        define(reading, &reading->locations, file->locations[i]->id, &file->locations[i]);
        add_place(reading, file->locations[i]);
    }
    for (size_t i = 0; i < file->n_comment_strings && i < MAX_COMMENTS; i++)
        ARRAY_PUSH(&reading->profile->comments, string_at(reading, file->comment_strings[i]));
    if (file->start_ns > 0 && file->duration_ns >= 0) {
        reading->profile->imported_span.start = file->start_ns;
        reading->profile->imported_span.end = (uint64_t)file->start_ns + file->duration_ns;
    }
}

static size_t column_named(struct reading *reading, const char *type)
{
    for (size_t i = 0; i < reading->file->n_sample_types; i++)
        if (string_is(reading, reading->file->sample_types[i]->type_string, type))
            return i;
    return NO_COLUMN;
}

static int refuse_sample_type(struct reading *reading, const char *type)
{
    CLEANUP(strbuf_free) struct strbuf types = {};

    for (size_t i = 0; i < reading->file->n_sample_types; i++)
        strbuf_printf(&types, "%s%.40s", i ? ", " : "",
                      string_at(reading, reading->file->sample_types[i]->type_string));
    return log_error(EINVAL, "%s has no sample type '%s'; use one of %s", reading->name, type,
                     strbuf_string(&types));
}

/* A profile of CPU time or of events at a frequency is shown as sonde's own is: in samples. */
static void describe_values(struct reading *reading, bool was_chosen)
{
    const Pprof__Profile *file = reading->file;
    const Pprof__ValueType *type = file->sample_types[reading->value_column];
    struct profile_totals *totals = &reading->profile->totals;
    struct import_unit unit = import_unit_named(string_at(reading, type->unit_string));
    bool is_cpu =
        unit.unit == UNIT_NANOSECONDS && string_is(reading, type->type_string, PPROF_CPU_TYPE);

    snprintf(totals->event, sizeof(totals->event), "%s", string_at(reading, type->type_string));
    reading->scale = unit.scale;
    totals->unit = unit.unit;
    totals->weighs_ns = unit.unit == UNIT_NANOSECONDS;
    totals->unknown.counts = reading->count_column == NO_COLUMN;
    if (totals->unknown.counts)
        return;
    if (reading->count_column == reading->value_column ||
        (!was_chosen && (is_cpu || (unit.unit == UNIT_EVENTS && !file->period))))
        totals->unit = UNIT_SAMPLES;
    if (is_cpu && file->period > 0 && file->period_type &&
        string_is(reading, file->period_type->unit_string, "nanoseconds"))
        totals->frequency = (NS_PER_SECOND + file->period / 2) / file->period;
}

/* As in pprof, the default is the type that the file names, or else its last. */
static int choose_columns(struct reading *reading, const char *chosen)
{
    const Pprof__Profile *file = reading->file;
    size_t count = column_named(reading, PPROF_COUNT_TYPE);

    reading->value_column =
        column_named(reading, chosen ?: string_at(reading, file->default_type_string));
    if (reading->value_column == NO_COLUMN && chosen)
        return refuse_sample_type(reading, chosen);
    if (reading->value_column == NO_COLUMN)
        reading->value_column = file->n_sample_types - 1;
    if (count != NO_COLUMN &&
        !string_is(reading, file->sample_types[count]->unit_string, PPROF_COUNT_UNIT))
        count = NO_COLUMN;
    reading->count_column = count;
    describe_values(reading, chosen);
    return 0;
}

static void read_text_label(struct reading *reading, const char *key, const char *text,
                            struct profile_sample *sample)
{
    struct profile_totals *totals = &reading->profile->totals;

    if (strcmp(key, PPROF_KEY_COMM) == 0 || strcmp(key, "comm") == 0 ||
        strcmp(key, "thread_name") == 0 || strcmp(key, "thread name") == 0) {
        sample->comm = text;
        totals->unknown.comms = false;
    } else if (strcmp(key, PPROF_KEY_STACK) == 0 && strcmp(text, PPROF_INCOMPLETE) == 0) {
        sample->end = IMPORT_INCOMPLETE;
    } else if (strcmp(key, PPROF_KEY_STATE) == 0) {
        for (size_t state = 0; state < RUN_STATE_COUNT; state++) {
            if (strcmp(text, run_state_name(state)) != 0)
                continue;
            sample->state = state;
            totals->states |= 1U << state;
        }
    }
}

static void read_labels(struct reading *reading, const Pprof__Sample *message,
                        struct profile_sample *sample)
{
    struct profile_unknowns *unknown = &reading->profile->totals.unknown;

    for (size_t i = 0; i < message->n_labels; i++) {
        const Pprof__Label *label = message->labels[i];
        const char *key = string_at(reading, label->key_string);

        if (label->text_string) {
            read_text_label(reading, key, string_at(reading, label->text_string), sample);
        } else if (label->number < 0 || label->number > UINT32_MAX) {
            continue;
        } else if (strcmp(key, PPROF_KEY_PID) == 0) {
            sample->pid = label->number;
        } else if (strcmp(key, PPROF_KEY_TID) == 0) {
            sample->tid = label->number;
        } else if (strcmp(key, PPROF_KEY_CPU) == 0) {
            sample->cpu = label->number;
            unknown->cpus = false;
        }
    }
    if (sample->pid && sample->tid)
        unknown->threads = false;
}

static uint32_t place_of(struct reading *reading, uint64_t id)
{
    Pprof__Location **locations = reading->file->locations;

    /* Nearly every writer counts its ids from 1. */
    if (id - 1 < reading->file->n_locations && locations[id - 1]->id == id)
        return id - 1;

    Pprof__Location **location = find(reading, &reading->locations, id);
    return location ? location - locations : NO_PLACE;
}

static void find_places(struct reading *reading, const Pprof__Sample *message)
{
    reading->places.count = 0;
    if (message->n_location_ids > BUILDER_MAX_DEPTH)
        note_fault(reading, "a stack has more than 65,535 frames");
    for (size_t i = 0; !reading->fault && i < message->n_location_ids; i++)
        ARRAY_PUSH(&reading->places, place_of(reading, message->location_ids[i]));
    if (reading->places.count)
        return;
    if (reading->no_stack == NO_PLACE)
        reading->no_stack = builder_add_label(reading->profile, IMPORT_NO_STACK);
    ARRAY_PUSH(&reading->places, reading->no_stack);
}

static int add_sample(struct reading *reading, const Pprof__Sample *message)
{
    struct profile_sample sample = {.comm = string_at(reading, 0)};

    if (!message || message->n_values != reading->file->n_sample_types) {
        note_fault(reading, "a sample is malformed, or lacks one value for each sample type");
        return 0;
    }

    int64_t value = message->values[reading->value_column];
    int64_t count = reading->count_column == NO_COLUMN ? 0 : message->values[reading->count_column];
    if (value < 0 || count < 0)
        return log_error(EINVAL,
                         "%s has negative values, as a difference of profiles does; give `sonde "
                         "diff` the two profiles instead",
                         reading->name);
    sample.count = count;
    read_labels(reading, message, &sample);
    find_places(reading, message);
    if (reading->fault)
        return 0;
    if (__builtin_mul_overflow((uint64_t)value, reading->scale, &sample.weight) ||
        builder_add_sample(reading->profile, sample, reading->places.items, reading->places.count))
        note_fault(reading, "its values add up to more than sonde can count");
    return 0;
}

static int add_samples(struct reading *reading)
{
    int error = 0;

    for (size_t i = 0; !error && !reading->fault && i < reading->file->n_samples; i++) {
        ProtobufCBinaryData bytes = reading->file->samples[i];

        allow_memory_for(reading, bytes.len);

        Pprof__Sample *message = pprof__sample__unpack(&reading->allocator, bytes.len, bytes.data);
        error = add_sample(reading, message);
        pprof__sample__free_unpacked(message, &reading->allocator);
    }
    return error;
}

static int decode(struct reading *reading, struct import_source *source)
{
    for (ssize_t got; (got = import_read(source, READ_SIZE));) {
        if (got < 0)
            return got;
        if (source->bytes.length > (size_t)MAX_FILE_MIB << 20)
            return log_error(EFBIG,
                             "%s holds more than %d MiB of pprof data; give a shorter profile",
                             source->name, MAX_FILE_MIB);
    }
    allow_memory_for(reading, source->bytes.length);
    reading->file = pprof__profile__unpack(&reading->allocator, source->bytes.length,
                                           (const uint8_t *)source->bytes.data);
    strbuf_free(&source->bytes);
    if (reading->is_out_of_memory)
        return log_error(EFBIG,
                         "%s has too many pprof messages for its size; give a shorter profile",
                         source->name);

    const Pprof__Profile *file = reading->file;
    if (!file || !file->n_strings || file->strings[0].len || !file->n_sample_types)
        return log_error(EINVAL,
                         "%s is not a sonde recording, folded stacks or a whole pprof file; if it "
                         "was cut short, copy it again",
                         source->name);
    if (file->n_sample_types > MAX_SAMPLE_TYPES)
        note_fault(reading, "it has more than 64 sample types");
    for (size_t i = 0; i < file->n_strings; i++)
        builder_add_text(reading->profile, (const char *)file->strings[i].data,
                         file->strings[i].len);
    reading->symbols = alloc_zeroed(file->n_strings, sizeof(*reading->symbols));
    return 0;
}

static void reading_free(struct reading *reading)
{
    pprof__profile__free_unpacked(reading->file, &reading->allocator);
    idmap_clear(&reading->mappings, NULL);
    idmap_clear(&reading->functions, NULL);
    idmap_clear(&reading->locations, NULL);
    free(reading->symbols);
    ARRAY_FREE(&reading->places);
}

int import_pprof(struct profile *profile, struct import_source *source,
                 const struct import_options *options)
{
    CLEANUP(reading_free) struct reading reading = {profile, source->name, .no_stack = NO_PLACE};

    reading.allocator = (ProtobufCAllocator){allocate, release, &reading};
    import_begin(profile, "pprof");

    int error = decode(&reading, source);
    if (!error && !reading.fault)
        error = choose_columns(&reading, options->sample_type);
    if (error)
        return error;
    add_definitions(&reading);
    error = add_samples(&reading);
    if (!error && reading.fault)
        return log_error(EBADMSG, "cannot use the pprof file %s: %s; write it again", source->name,
                         reading.fault);
    if (!error && reading.unnamed_count > reading.file->n_locations / 2)
        log_notice("%s has no names for most addresses; add them with `pprof -proto BINARY FILE`",
                   source->name);
    return error;
}
