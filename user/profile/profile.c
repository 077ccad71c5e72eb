#include "profile/profile.h"

#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "elf/demangle.h"
#include "elf/symbols.h"

struct profile_symbol {
    const char *name;
    uint64_t address;
};

/* Static functions of one module may share a name, and a module may be defined more than once. */
struct function_key {
    const char *path;
    const char *name;
    uint64_t address;
};

static const char *intern_up_to(struct profile *profile, const char *text, size_t limit)
{
    return intern_bytes(&profile->strings, intern(&profile->strings, text, strnlen(text, limit)));
}

static void add_module(struct profile *profile, const struct module_record *record)
{
    const char *path = intern_up_to(profile, record->path, PATH_MAX);
    struct profile_module module = {path, intern_up_to(profile, basename(path), NAME_MAX)};

    if (record->kind == MODULE_KERNEL)
        module.kind = FRAME_KERNEL;
    else if (record->kind == MODULE_JIT)
        module.kind = FRAME_JIT;
    ARRAY_PUSH(&profile->modules, module);
}

static void add_symbol(struct profile *profile, const struct symbol_record *record)
{
    CLEANUP(strbuf_free) struct strbuf name = {};

    demangle(&name, record->name);
    ARRAY_PUSH(&profile->symbols,
               {intern_up_to(profile, strbuf_string(&name), SYMBOL_NAME_MAX), record->address});
}

static struct profile_symbol name_by_address(struct profile *profile,
                                             const struct profile_module *module, uint64_t address)
{
    AUTO_FREE char *name = alloc_printf("%s+0x%llx", module->name, (unsigned long long)address);

    return (struct profile_symbol){intern_string(&profile->strings, name), address};
}

static bool add_frame(struct profile *profile, const struct frame_record *record)
{
    if (record->module >= profile->modules.count ||
        (record->symbol != NO_SYMBOL && record->symbol >= profile->symbols.count))
        return false;

    const struct profile_module *module = &profile->modules.items[record->module];
    struct profile_symbol symbol = record->symbol == NO_SYMBOL
                                       ? name_by_address(profile, module, record->address)
                                       : profile->symbols.items[record->symbol];
    struct function_key key = {module->path, symbol.name, symbol.address};
    uint32_t function = intern(&profile->function_keys, &key, sizeof(key));

    if (function == profile->functions.count)
        ARRAY_PUSH(&profile->functions, {symbol.name, *module});
    ARRAY_PUSH(&profile->frames, {record->address, function});
    return true;
}

static bool add_stack(struct profile *profile, const struct stack_record *record)
{
    const struct stack_samples *samples = &record->samples;

    for (size_t i = 0; i < samples->depth; i++)
        if (record->frames[i] >= profile->frames.count)
            return false;

    struct profile_sample sample = {
        .count = samples->count,
        .weight = samples->weight,
        .comm = intern_up_to(profile, samples->comm, COMM_SIZE),
        .stack = intern(&profile->stacks, record->frames, samples->depth * sizeof(*record->frames)),
        .slice = profile->slices.count,
        .pid = record->header.pid,
        .tid = record->header.tid,
        .cpu = samples->cpu,
        .end = samples->end,
    };
    ARRAY_PUSH(&profile->samples, sample);
    return true;
}

int profile_add(struct profile *profile, const struct record_header *record)
{
    bool is_sound = true;

    switch (record->kind) {
    case RECORD_MODULE:
        add_module(profile, (const void *)record);
        break;
    case RECORD_SYMBOL:
        add_symbol(profile, (const void *)record);
        break;
    case RECORD_FRAME:
        is_sound = add_frame(profile, (const void *)record);
        break;
    case RECORD_STACK:
        is_sound = add_stack(profile, (const void *)record);
        break;
    case RECORD_SLICE:
        ARRAY_PUSH(&profile->slices, {((const struct slice_record *)record)->start, record->time});
        break;
    }
    if (!is_sound)
        return log_error(EBADMSG, "the recording is damaged: it uses a frame or a name that it "
                                  "has not defined; record again");
    profile_totals_add(&profile->totals, record);
    return 0;
}

void profile_free(struct profile *profile)
{
    ARRAY_FREE(&profile->functions);
    ARRAY_FREE(&profile->frames);
    ARRAY_FREE(&profile->samples);
    ARRAY_FREE(&profile->slices);
    ARRAY_FREE(&profile->modules);
    ARRAY_FREE(&profile->symbols);
    intern_free(&profile->strings);
    intern_free(&profile->function_keys);
    intern_free(&profile->stacks);
}
