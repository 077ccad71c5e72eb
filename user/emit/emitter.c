#include "emit/emitter.h"

#include <assert.h>
#include <inttypes.h>

#include "base/cleanup.h"

#define SHORT_TEXT_BYTES 8

static struct emit_level *current_level(struct emitter *emitter)
{
    return &emitter->levels[emitter->depth];
}

/* For the few bytes between values, where memcpy would cost more than the copy. */
static inline void add_short(struct strbuf *out, const char *text)
{
    char *at = strbuf_reserve(out, SHORT_TEXT_BYTES);

    while (*text)
        *at++ = *text++;
    out->length = at - out->data;
}

static inline void close_braces(struct emitter *emitter)
{
    for (struct emit_level *level = current_level(emitter); level->open_braces;
         level->open_braces--)
        strbuf_add_char(emitter->out, '}');
}

static ALWAYS_INLINE void separate(struct emitter *emitter)
{
    struct emit_level *level = current_level(emitter);

    if (emitter->joined) {
        emitter->joined = false;
        return;
    }
    close_braces(emitter);
    if (level->has_value)
        add_short(emitter->out, level->separator);
    level->has_value = true;
}

static ALWAYS_INLINE void begin_value(struct emitter *emitter)
{
    struct emit_level *level = current_level(emitter);

    if (UNLIKELY(level->is_object && !emitter->joined))
        emit_json_field(emitter, "value");
    separate(emitter);
    level->value_start = emitter->out->length;
}

void emitter_begin(struct emitter *emitter, struct strbuf *out, struct emit_style style)
{
    emitter->out = out;
    emitter->style = style;
    emitter->json = style.json;
    emitter->joined = emitter->cut = false;
    emitter->depth = 0;
    emitter->levels[0] = (struct emit_level){style.json ? "," : ", ", "", out->length, out->length};
}

void emitter_end(struct emitter *emitter)
{
    assert(emitter->depth == 0);
    close_braces(emitter);
}

void emit_separator(struct emitter *emitter)
{
    if (emitter->json)
        return;
    separate(emitter);
    emitter->joined = true;
}

void emit_signed(struct emitter *emitter, int64_t value)
{
    begin_value(emitter);
    strbuf_add_signed(emitter->out, value);
}

void emit_unsigned(struct emitter *emitter, uint64_t value)
{
    begin_value(emitter);
    strbuf_add_unsigned(emitter->out, value);
}

static void quote_if_json(struct emitter *emitter)
{
    if (emitter->json)
        strbuf_add_char(emitter->out, '"');
}

void emit_hex(struct emitter *emitter, uint64_t value)
{
    begin_value(emitter);
    quote_if_json(emitter);
    strbuf_add_hex(emitter->out, value);
    quote_if_json(emitter);
}

void emit_octal(struct emitter *emitter, uint64_t value)
{
    char digits[24] = "";
    char *end = digits + sizeof(digits) - 1;
    char *at = end;

    for (; value || end - at < 2; value >>= 3)
        *--at = '0' + (value & 7);
    *--at = '0';
    emit_word(emitter, at);
}

void emit_address(struct emitter *emitter, uint64_t address)
{
    if (address) {
        emit_hex(emitter, address);
        return;
    }
    begin_value(emitter);
    strbuf_add(emitter->out, emitter->json ? "null" : "NULL", 4);
}

void emit_word(struct emitter *emitter, const char *word)
{
    begin_value(emitter);
    if (emitter->json)
        escape_json(emitter->out, word, strlen(word));
    else
        strbuf_add_string(emitter->out, word);
}

void emit_wordf(struct emitter *emitter, const char *format, ...)
{
    va_list arguments;

    emit_open_phrase(emitter, "");
    va_start(arguments, format);
    strbuf_vprintf(emitter->out, format, arguments);
    va_end(arguments);
    emit_close(emitter);
}

static void add_quoted(struct emitter *emitter, const void *bytes, size_t size, bool cut,
                       enum hex_strings hex)
{
    struct strbuf *out = emitter->out;

    begin_value(emitter);
    emitter->cut |= cut;
    if (emitter->json && hex == HEX_NEVER) {
        escape_json(out, bytes, size);
    } else if (emitter->json) {
        CLEANUP(strbuf_free) struct strbuf escaped = {};

        escape_c(&escaped, bytes, size, hex, NULL);
        escape_json(out, escaped.data, escaped.length);
    } else {
        strbuf_add_char(out, '"');
        escape_c(out, bytes, size, hex, NULL);
        add_short(out, cut ? "\"..." : "\"");
    }
}

void emit_string(struct emitter *emitter, const void *bytes, size_t size, bool cut)
{
    add_quoted(emitter, bytes, size, cut, emitter->style.hex);
}

void emit_binary(struct emitter *emitter, const void *bytes, size_t size, bool cut)
{
    add_quoted(emitter, bytes, size, cut, HEX_ALWAYS);
}

static ALWAYS_INLINE struct emit_level *open_level(struct emitter *emitter, const char *opener,
                                                   const char *separator, const char *closer)
{
    /* The nesting follows the types, never the input. */
    assert(emitter->depth + 1 < EMITTER_DEPTH);
    begin_value(emitter);
    add_short(emitter->out, opener);
    emitter->levels[++emitter->depth] =
        (struct emit_level){separator, closer, emitter->out->length, emitter->out->length};
    return current_level(emitter);
}

void emit_open_struct(struct emitter *emitter)
{
    open_level(emitter, "{", emitter->json ? "," : ", ", "}")->is_object = emitter->json;
}

void emit_open_list(struct emitter *emitter)
{
    open_level(emitter, "[", emitter->json ? "," : ", ", "]");
}

void emit_open_set(struct emitter *emitter)
{
    open_level(emitter, "[", emitter->json ? "," : " ", "]");
}

void emit_open_phrase(struct emitter *emitter, const char *separator)
{
    open_level(emitter, "", separator, "")->ends_json_string = emitter->json;
    emitter->json = false;
}

void emit_open_function(struct emitter *emitter, const char *name)
{
    emit_open_phrase(emitter, ", ");
    current_level(emitter)->closer = ")";
    strbuf_add_string(emitter->out, name);
    strbuf_add_char(emitter->out, '(');
}

void emit_close(struct emitter *emitter)
{
    struct emit_level *level = current_level(emitter);
    struct strbuf *out = emitter->out;

    assert(emitter->depth > 0);
    close_braces(emitter);
    add_short(out, level->closer);
    emitter->joined = false;
    emitter->depth--;
    if (level->ends_json_string) {
        CLEANUP(strbuf_free) struct strbuf text = {};

        strbuf_add(&text, out->data + level->start, out->length - level->start);
        out->length = level->start;
        escape_json(out, text.data, text.length);
        emitter->json = true;
    }
}

void emit_field(struct emitter *emitter, const char *name)
{
    struct emit_level *level = current_level(emitter);
    struct strbuf *out = emitter->out;

    separate(emitter);
    if (emitter->json && !level->is_object) {
        strbuf_add_char(out, '{');
        level->open_braces++;
    }
    quote_if_json(emitter);
    strbuf_add_string(out, name);
    add_short(out, emitter->json ? "\":" : "=");
    emitter->joined = true;
}

void emit_json_field(struct emitter *emitter, const char *name)
{
    if (emitter->json)
        emit_field(emitter, name);
}

void emit_changed(struct emitter *emitter)
{
    struct emit_level *level = current_level(emitter);

    if (emitter->json) {
        strbuf_splice(emitter->out, level->value_start, 0, "{\"before\":");
        level->open_braces++;
    }
    strbuf_add_string(emitter->out, emitter->json ? ",\"after\":" : " => ");
    emitter->joined = true;
}

void emit_prefix(struct emitter *emitter, const char *text)
{
    if (emitter->json)
        return;
    emit_separator(emitter);
    strbuf_add_string(emitter->out, text);
}

void emit_comment(struct emitter *emitter, const char *format, ...)
{
    va_list arguments;

    if (emitter->style.json)
        return;
    strbuf_add_string(emitter->out, " /* ");
    va_start(arguments, format);
    strbuf_vprintf(emitter->out, format, arguments);
    va_end(arguments);
    strbuf_add_string(emitter->out, " */");
}

void emit_abbreviated(struct emitter *emitter)
{
    if (!emitter->json)
        emit_word(emitter, "...");
}

void emit_cut(struct emitter *emitter)
{
    emitter->cut = true;
    emit_abbreviated(emitter);
}

void emit_open_names(struct emitter *emitter)
{
    emit_open_phrase(emitter, "|");
}

static void add_number(struct strbuf *out, uint64_t number, enum number_base base)
{
    if (base == BASE_SIGNED)
        strbuf_add_signed(out, (int64_t)number);
    else if (base == BASE_OCTAL)
        strbuf_printf(out, "%#03" PRIo64, number);
    else
        strbuf_add_hex(out, number);
}

void emit_close_names(struct emitter *emitter, uint64_t number, enum number_base base)
{
    struct emit_level *level = current_level(emitter);
    struct strbuf *out = emitter->out;

    if (emitter->style.constants == CONSTANTS_RAW || !level->has_value) {
        out->length = level->start;
        add_number(out, number, base);
    } else if (emitter->style.constants == CONSTANTS_VERBOSE) {
        CLEANUP(strbuf_free) struct strbuf before = {};

        add_number(&before, number, base);
        strbuf_add_string(&before, " /* ");
        strbuf_splice(out, level->start, 0, strbuf_string(&before));
        strbuf_add_string(out, " */");
    }
    emit_close(emitter);
}
