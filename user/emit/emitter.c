#include "emit/emitter.h"

#include <assert.h>

#include "base/cleanup.h"

static const struct separator nothing, space = {" ", 1}, comma = {",", 1}, comma_space = {", ", 2};

static struct emit_level *current_level(struct emitter *emitter)
{
    return &emitter->levels[emitter->depth];
}

static struct separator separator_of(const char *text)
{
    struct separator separator = {};

    for (; *text; text++) {
        assert(separator.length < sizeof(separator.text));
        separator.text[separator.length++] = *text;
    }
    return separator;
}

static struct separator list_separator(const struct emitter *emitter)
{
    return emitter->json ? comma : comma_space;
}

/* Writes the separator that is due, and returns room for `size` bytes after it. */
static ALWAYS_INLINE char *separate(struct emitter *emitter, size_t size)
{
    char *at = strbuf_reserve(emitter->out, sizeof(emitter->due) + size);
    size_t length = emitter->due.length;

    memcpy(at, &emitter->due, sizeof(emitter->due));
    emitter->due = emitter->separator;
    return at + length;
}

static void close_braces(struct emitter *emitter)
{
    for (struct emit_level *level = current_level(emitter); level->open_braces;
         level->open_braces--)
        strbuf_add_char(emitter->out, '}');
}

static void separate_json(struct emitter *emitter)
{
    if (!emitter->named)
        close_braces(emitter);
    emitter->named = false;
    strbuf_commit(emitter->out, separate(emitter, 0));
}

static NEVER_INLINE void add_json_name(struct emitter *emitter, const char *name)
{
    struct emit_level *level = current_level(emitter);
    struct strbuf *out = emitter->out;

    separate_json(emitter);
    if (!level->is_object) {
        strbuf_add_char(out, '{');
        level->open_braces++;
    }
    strbuf_add_char(out, '"');
    strbuf_add_string(out, name);
    strbuf_add_string(out, "\":");
    emitter->named = true;
    emitter->due = nothing;
}

static NEVER_INLINE void begin_json_value(struct emitter *emitter)
{
    if (current_level(emitter)->is_object && !emitter->named)
        add_json_name(emitter, "value");
    separate_json(emitter);
    current_level(emitter)->value_start = emitter->out->length;
    emitter->due = nothing;
}

/* Returns room for a value of `size` bytes at most. The caller commits what it writes. */
static ALWAYS_INLINE char *begin_value(struct emitter *emitter, size_t size)
{
    if (UNLIKELY(emitter->json))
        begin_json_value(emitter);
    return separate(emitter, size);
}

void emitter_begin(struct emitter *emitter, struct strbuf *out, struct emit_style style)
{
    emitter->out = out;
    emitter->style = style;
    emitter->json = style.json;
    emitter->named = emitter->cut = false;
    emitter->depth = 0;
    emitter->separator = list_separator(emitter);
    emitter->due = nothing;
    if (UNLIKELY(style.json))
        emitter->levels[0] = (struct emit_level){.value_start = out->length};
}

void emitter_end(struct emitter *emitter)
{
    assert(emitter->depth == 0);
    if (UNLIKELY(emitter->json))
        close_braces(emitter);
}

void emit_separator(struct emitter *emitter)
{
    if (emitter->json)
        return;
    strbuf_commit(emitter->out, separate(emitter, 0));
    emitter->due = nothing;
}

void emit_signed(struct emitter *emitter, int64_t value)
{
    strbuf_commit(emitter->out, put_signed(begin_value(emitter, NUMBER_BYTES), value));
}

void emit_unsigned(struct emitter *emitter, uint64_t value)
{
    strbuf_commit(emitter->out, put_unsigned(begin_value(emitter, NUMBER_BYTES), value));
}

static char *quote_if_json(const struct emitter *emitter, char *at)
{
    *at = '"';
    return at + emitter->json;
}

void emit_hex(struct emitter *emitter, uint64_t value)
{
    char *at = quote_if_json(emitter, begin_value(emitter, NUMBER_BYTES + 2));

    strbuf_commit(emitter->out, quote_if_json(emitter, put_hex(at, value)));
}

void emit_octal(struct emitter *emitter, uint64_t value)
{
    char *at = quote_if_json(emitter, begin_value(emitter, NUMBER_BYTES + 2));

    strbuf_commit(emitter->out, quote_if_json(emitter, put_octal(at, value)));
}

static ALWAYS_INLINE void add_value(struct emitter *emitter, const char *text, size_t length)
{
    strbuf_commit(emitter->out, put_bytes(begin_value(emitter, length), text, length));
}

void emit_address(struct emitter *emitter, uint64_t address)
{
    if (address)
        emit_hex(emitter, address);
    else
        add_value(emitter, emitter->json ? "null" : "NULL", 4);
}

static NEVER_INLINE void add_json_string(struct emitter *emitter, const void *bytes, size_t size,
                                         enum hex_strings hex)
{
    CLEANUP(strbuf_free) struct strbuf escaped = {};

    add_value(emitter, "", 0);
    if (hex == HEX_NEVER) {
        escape_json(emitter->out, bytes, size);
        return;
    }
    escape_c(&escaped, bytes, size, hex, NULL);
    escape_json(emitter->out, escaped.data, escaped.length);
}

void emit_sized_word(struct emitter *emitter, const char *word, size_t length)
{
    if (UNLIKELY(emitter->json))
        add_json_string(emitter, word, length, HEX_NEVER);
    else
        add_value(emitter, word, length);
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
    emitter->cut |= cut;
    if (UNLIKELY(emitter->json)) {
        add_json_string(emitter, bytes, size, hex);
        return;
    }

    char *at = separate(emitter, ESCAPED_BYTES * size + strlen("\"\"..."));
    *at = '"';
    at = put_bytes(put_escaped(at + 1, bytes, size, hex), "\"...", 4);
    strbuf_commit(emitter->out, cut ? at : at - strlen("..."));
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
                                                   struct separator separator, char closer)
{
    /* The nesting follows the types, never the input. */
    assert(emitter->depth + 1 < EMITTER_DEPTH);
    add_value(emitter, opener, strlen(opener));
    emitter->levels[++emitter->depth] = (struct emit_level){
        emitter->separator, emitter->out->length, closer, .value_start = emitter->out->length};
    emitter->separator = separator;
    emitter->due = nothing;
    return current_level(emitter);
}

void emit_open_struct(struct emitter *emitter)
{
    open_level(emitter, "{", list_separator(emitter), '}')->is_object = emitter->json;
}

void emit_open_list(struct emitter *emitter)
{
    open_level(emitter, "[", list_separator(emitter), ']');
}

void emit_open_set(struct emitter *emitter)
{
    open_level(emitter, "[", emitter->json ? comma : space, ']');
}

static void open_phrase(struct emitter *emitter, struct separator separator, char closer)
{
    open_level(emitter, "", separator, closer)->ends_json_string = emitter->json;
    emitter->json = false;
}

void emit_open_phrase(struct emitter *emitter, const char *separator)
{
    open_phrase(emitter, separator_of(separator), 0);
}

void emit_open_function(struct emitter *emitter, const char *name)
{
    open_phrase(emitter, comma_space, ')');
    strbuf_add_string(emitter->out, name);
    strbuf_add_char(emitter->out, '(');
}

void emit_open_note(struct emitter *emitter, const char *separator)
{
    open_phrase(emitter, separator_of(separator), ')');
    strbuf_add_char(emitter->out, '(');
}

static NEVER_INLINE void quote_phrase(struct strbuf *out, size_t start)
{
    CLEANUP(strbuf_free) struct strbuf text = {};

    strbuf_add(&text, out->data + start, out->length - start);
    out->length = start;
    escape_json(out, text.data, text.length);
}

void emit_close(struct emitter *emitter)
{
    struct emit_level *level = current_level(emitter);

    assert(emitter->depth > 0);
    if (UNLIKELY(level->open_braces))
        close_braces(emitter);
    if (level->closer)
        strbuf_add_char(emitter->out, level->closer);
    emitter->due = emitter->separator = level->outer_separator;
    emitter->named = false;
    emitter->depth--;
    if (UNLIKELY(level->ends_json_string)) {
        emitter->json = true;
        quote_phrase(emitter->out, level->start);
    }
}

void emit_sized_field(struct emitter *emitter, const char *name, size_t length)
{
    if (UNLIKELY(emitter->json)) {
        add_json_name(emitter, name);
        return;
    }

    char *at = put_bytes(separate(emitter, length + 1), name, length);
    *at = '=';
    strbuf_commit(emitter->out, at + 1);
    emitter->due = nothing;
}

void emit_json_field(struct emitter *emitter, const char *name)
{
    if (emitter->json)
        add_json_name(emitter, name);
}

void emit_changed(struct emitter *emitter)
{
    struct emit_level *level = current_level(emitter);

    if (emitter->json) {
        strbuf_splice(emitter->out, level->value_start, 0, "{\"before\":");
        level->open_braces++;
        emitter->named = true;
    }
    strbuf_add_string(emitter->out, emitter->json ? ",\"after\":" : " => ");
    emitter->due = nothing;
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

void emit_open_comment(struct emitter *emitter)
{
    emitter->due = nothing;
    open_level(emitter, " /* ", space, 0);
}

void emit_close_comment(struct emitter *emitter)
{
    strbuf_add_string(emitter->out, " */");
    emit_close(emitter);
}

void emit_abbreviated(struct emitter *emitter)
{
    if (!emitter->json)
        add_value(emitter, "...", 3);
}

void emit_cut(struct emitter *emitter)
{
    emitter->cut = true;
    emit_abbreviated(emitter);
}

void emit_open_names(struct emitter *emitter)
{
    open_phrase(emitter, (struct separator){"|", 1}, 0);
}

bool emit_has_names(const struct emitter *emitter)
{
    return emitter->out->length > emitter->levels[emitter->depth].start;
}

static void add_number(struct strbuf *out, uint64_t number, enum number_base base)
{
    if (base == BASE_SIGNED)
        strbuf_add_signed(out, (int64_t)number);
    else if (base == BASE_OCTAL)
        strbuf_commit(out, put_octal(strbuf_reserve(out, NUMBER_BYTES), number));
    else
        strbuf_add_hex(out, number);
}

void emit_close_names(struct emitter *emitter, uint64_t number, enum number_base base)
{
    struct emit_level *level = current_level(emitter);
    struct strbuf *out = emitter->out;

    if (emitter->style.constants == CONSTANTS_RAW || !emit_has_names(emitter)) {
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
