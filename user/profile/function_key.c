#include "profile/function_key.h"

#include "base/cleanup.h"
#include "elf/demangle.h"

/* A symbol without a name gives only the start of the function. */
struct function_key function_key_of_place(struct profile *profile,
                                          const struct profile_place *place)
{
    const struct profile_module *module = &profile->modules.items[place->module];
    struct profile_symbol symbol = {"", place->address};

    if (place->symbol != NO_SYMBOL)
        symbol = profile->symbols.items[place->symbol];
    if (!*symbol.name) {
        AUTO_FREE char *name =
            alloc_printf("%s+0x%llx", module->name, (unsigned long long)symbol.address);

        symbol.name = intern_string(&profile->strings, name);
    }
    return (struct function_key){module->path, symbol.name, symbol.address};
}

static const char *inlined_name(struct profile *profile, uint32_t text)
{
    CLEANUP(strbuf_free) struct strbuf name = {};

    if (text == NO_STRING)
        return intern_string(&profile->strings, "[unnamed]");
    while (profile->demangled_texts.count <= text)
        ARRAY_PUSH(&profile->demangled_texts, NULL);

    const char **known = &profile->demangled_texts.items[text];
    if (!*known) {
        demangle(&name, profile->texts.items[text]);
        *known = intern_string(&profile->strings, strbuf_string(&name));
    }
    return *known;
}

struct function_key function_key_of_inlined(struct profile *profile,
                                            const struct profile_place *place, uint32_t level)
{
    uint32_t text = profile->levels.items[place->first_level + level].function;

    return (struct function_key){profile->modules.items[place->module].path,
                                 inlined_name(profile, text), .is_inlined = true};
}
