#include "emit/name_cache.h"

#define SET_BITS 7
#define WAYS 4 /* so that values which share a set do not keep replacing each other */
#define TEXT_BYTES 96

static struct cached_text {
    value_namer *namer;
    struct constants constants; /* a copy, since some are made on the stack */
    uint64_t value;
    enum constant_style style;
    uint32_t length;
    char text[TEXT_BYTES];
} cache[1 << SET_BITS][WAYS];

static NEVER_INLINE void emit_and_keep(struct emitter *emitter, const struct constants *constants,
                                       uint64_t value, value_namer *namer, struct cached_text *set)
{
    struct strbuf *out = emitter->out;

    emit_separator(emitter);

    size_t start = out->length;
    namer(emitter, constants, value);

    size_t length = out->length - start;
    if (length > TEXT_BYTES)
        return;
    memmove(set + 1, set, (WAYS - 1) * sizeof(*set));
    set[0] = (struct cached_text){namer, *constants, value, emitter->style.constants, length};
    memcpy(set[0].text, out->data + start, length);
}

void emit_cached(struct emitter *emitter, const struct constants *constants, uint64_t value,
                 value_namer *namer)
{
    uint64_t hash = (value + (uintptr_t)constants->entries) * 0x9e3779b97f4a7c15;
    struct cached_text *set = cache[hash >> (64 - SET_BITS)];

    if (UNLIKELY(emitter->style.json)) {
        namer(emitter, constants, value);
        return;
    }
    for (const struct cached_text *slot = set; slot < set + WAYS; slot++) {
        if (slot->value == value && slot->constants.entries == constants->entries &&
            slot->constants.unknown == constants->unknown && slot->namer == namer &&
            slot->style == emitter->style.constants) {
            emit_sized_word(emitter, slot->text, slot->length);
            return;
        }
    }
    emit_and_keep(emitter, constants, value, namer, set);
}
