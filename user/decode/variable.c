#include "decode/variable.h"

#include <ctype.h>
#include <stdio.h>

static void describe_integer(struct emitter *emitter, const struct debug_type *type, uint64_t word)
{
    if (type->is_signed)
        emit_signed(emitter, (int64_t)word);
    else
        emit_unsigned(emitter, word);
}

/* The names come from the traced program, and a word is not escaped. */
static bool is_identifier(const char *name)
{
    const char *end = name;

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > name && !*end;
}

static void describe_enum(struct emitter *emitter, const struct debug_type *type, uint64_t word)
{
    ARRAY_FOREACH (enumerator, &type->enumerators) {
        if ((uint64_t)enumerator->value == word && is_identifier(enumerator->name)) {
            emit_word(emitter, enumerator->name);
            return;
        }
    }
    describe_integer(emitter, type, word);
}

/* With the fewest digits that stand for this number alone. */
static void describe_float(struct emitter *emitter, const struct debug_type *type, uint64_t word)
{
    char text[32];
    double number;
    float single;

    memcpy(&number, &word, sizeof(number));
    memcpy(&single, &word, sizeof(single));
    if (type->size == sizeof(single))
        number = single;
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, number);
        if (type->size == sizeof(single) ? strtof(text, NULL) == single
                                         : strtod(text, NULL) == number)
            break;
    }
    emit_word(emitter, text);
}

static void describe_text(struct emitter *emitter, const struct debug_type *type,
                          const struct variable_reading *reading)
{
    if (!reading->text)
        emit_address(emitter, reading->word);
    else if (type->kind == DEBUG_CHAR_ARRAY && type->size && reading->text_length >= type->size)
        emit_string(emitter, reading->text, type->size, false);
    else
        emit_string(emitter, reading->text, reading->text_length, reading->is_cut);
}

void describe_variable(struct emitter *emitter, const struct debug_type *type,
                       const struct variable_reading *reading)
{
    uint64_t word = reading->word;

    if (!reading->is_read)
        emit_word(emitter, "?");
    else if (type->kind == DEBUG_STRING || type->kind == DEBUG_CHAR_ARRAY)
        describe_text(emitter, type, reading);
    else if (type->kind == DEBUG_POINTER)
        emit_address(emitter, word);
    else if (type->kind == DEBUG_ENUM)
        describe_enum(emitter, type, word);
    else if (type->kind == DEBUG_BOOL && word <= 1 && !emitter->json)
        emit_word(emitter, word ? "true" : "false");
    else if (type->kind == DEBUG_CHAR && word >= ' ' && word <= '~' && !emitter->json)
        emit_wordf(emitter, "'%s%c'", word == '\'' || word == '\\' ? "\\" : "", (int)word);
    else if (type->kind == DEBUG_FLOAT && type->size >= sizeof(float))
        describe_float(emitter, type, word);
    else if (type->kind == DEBUG_FLOAT || type->kind == DEBUG_UNKNOWN)
        emit_hex(emitter, word);
    else
        describe_integer(emitter, type, word);
}
