#include "emit/constants.h"

#include <ctype.h>

#include "emit/name_cache.h"

const char *constant_name(const struct constants *constants, uint64_t value)
{
    const struct constant *entry = constants->entries;

    while (entry->name && entry->value != value)
        entry++;
    return entry->name;
}

const struct constant *constant_named(const struct constants *constants, const char *name)
{
    for (const struct constant *entry = constants->entries; entry->name; entry++) {
        size_t at = 0;

        while (name[at] &&
               entry->name[at] == (name[at] == '_' ? '-' : tolower((unsigned char)name[at])))
            at++;
        if (!name[at] && !entry->name[at])
            return entry;
    }
    return NULL;
}

static void comment_unknown(struct emitter *emitter, const struct constants *constants)
{
    if (constants->unknown && emitter->style.constants != CONSTANTS_RAW)
        emit_comment(emitter, "%s", constants->unknown);
}

void emit_constant(struct emitter *emitter, const char *name, uint64_t value, enum number_base base)
{
    if (emitter->style.constants == CONSTANTS_BY_NAME) {
        emit_word(emitter, name);
        return;
    }
    emit_open_names(emitter);
    emit_word(emitter, name);
    emit_close_names(emitter, value, base);
}

void emit_enum(struct emitter *emitter, const struct constants *constants, uint64_t value)
{
    const char *name = constant_name(constants, value);

    if (name) {
        emit_constant(emitter, name, value, BASE_HEX);
    } else {
        emit_hex(emitter, value);
        comment_unknown(emitter, constants);
    }
}

void emit_decimal_enum(struct emitter *emitter, const struct constants *constants, int64_t value)
{
    const char *name =
        constant_name(constants, value == (int32_t)value ? (uint32_t)value : (uint64_t)value);

    if (name) {
        emit_constant(emitter, name, value, BASE_SIGNED);
    } else {
        emit_signed(emitter, value);
        comment_unknown(emitter, constants);
    }
}

uint64_t emit_flag_names(struct emitter *emitter, const struct constants *constants, uint64_t value)
{
    uint64_t rest = value;
    uint64_t taken = 0;

    for (const struct constant *entry = constants->entries; entry->name; entry++) {
        uint64_t mask = entry->mask ?: entry->value;

        /* Most entries are plain flags that are not set. */
        if (entry->value & ~value)
            continue;
        /* A plain entry for zero names the absence of all flags. */
        if (mask ? (value & mask) == entry->value && !(taken & mask) : !value) {
            emit_word(emitter, entry->name);
            taken |= mask;
            rest &= ~mask;
            if (!mask)
                break;
        }
    }
    return rest;
}

static void name_flags(struct emitter *emitter, const struct constants *constants, uint64_t value)
{
    emit_open_names(emitter);

    uint64_t rest = emit_flag_names(emitter, constants, value);
    bool any_named = emit_has_names(emitter);

    if (any_named && rest)
        emit_hex(emitter, rest);
    emit_close_names(emitter, value, BASE_HEX);
    if (!any_named && value)
        comment_unknown(emitter, constants);
}

void emit_flags(struct emitter *emitter, const struct constants *constants, uint64_t value)
{
    emit_cached(emitter, constants, value, name_flags);
}
