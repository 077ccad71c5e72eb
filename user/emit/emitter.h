/*
 * Decoders describe values to an emitter and never print, so that text and JSON need one decoder.
 * The text is strace's. Separators come by themselves: an argument that emits nothing leaves no
 * trace.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strbuf.h"
#include "emit/escape.h"

#define EMITTER_DEPTH 32

enum constant_style {
    CONSTANTS_BY_NAME,
    CONSTANTS_RAW,     /* the number alone */
    CONSTANTS_VERBOSE, /* the number, with the name in a comment */
};

struct emit_style {
    bool json;
    enum hex_strings hex;
    enum constant_style constants;
};

/* Text between values, which one move copies. */
struct separator {
    char text[7];
    uint8_t length;
};

struct emit_level {
    struct separator outer_separator; /* of the level around this one */
    size_t start;                     /* of this level's contents */
    char closer;                      /* or 0 */

    /* For JSON. */
    bool is_object;
    bool ends_json_string;
    unsigned open_braces; /* objects wrapped around the latest value */
    size_t value_start;   /* of that value */
};

struct emitter {
    struct strbuf *out;
    struct emit_style style;
    struct separator separator; /* between the values of the innermost level */
    struct separator due;       /* before the next value: that separator, or nothing */
    bool json;                  /* the style's, except within a phrase */
    bool named;                 /* JSON has the next value's name */
    bool cut;                   /* something was marked as cut short */
    unsigned depth;
    struct emit_level levels[EMITTER_DEPTH];
};

/* Starts a list of values that the caller puts brackets around. */
void emitter_begin(struct emitter *emitter, struct strbuf *out, struct emit_style style);
void emitter_end(struct emitter *emitter);

/* Writes the separator now, rather than with the next value. */
void emit_separator(struct emitter *emitter);

/* Numbers. JSON has those that are not decimal as strings. */
void emit_signed(struct emitter *emitter, int64_t value);
void emit_unsigned(struct emitter *emitter, uint64_t value);
void emit_hex(struct emitter *emitter, uint64_t value);
void emit_octal(struct emitter *emitter, uint64_t value);     /* as "%#03o" */
void emit_address(struct emitter *emitter, uint64_t address); /* 0 is NULL */

/* A value in our own words, such as UTIME_NOW or 8192*1024. Never a traced program's text. */
void emit_sized_word(struct emitter *emitter, const char *word, size_t length);
void emit_wordf(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);

/* Inline, like emit_field(), so that the compiler measures a literal. */
static inline void emit_word(struct emitter *emitter, const char *word)
{
    emit_sized_word(emitter, word, strlen(word));
}

/* A traced program's bytes, quoted and escaped; `cut` if there were more. */
void emit_string(struct emitter *emitter, const void *bytes, size_t size, bool cut);
/* The same, all in hexadecimal. */
void emit_binary(struct emitter *emitter, const void *bytes, size_t size, bool cut);

/* Each of these opens a level that emit_close() ends. */
void emit_open_struct(struct emitter *emitter);                     /* {a=1, b=2} */
void emit_open_list(struct emitter *emitter);                       /* [1, 2] */
void emit_open_set(struct emitter *emitter);                        /* [1 2] */
void emit_open_function(struct emitter *emitter, const char *name); /* name(1, 2) */
/* One value made of several, with `separator` (7 bytes at most) between them. A string in JSON. */
void emit_open_phrase(struct emitter *emitter, const char *separator);
/* A phrase in round brackets. */
void emit_open_note(struct emitter *emitter, const char *separator);
void emit_close(struct emitter *emitter);

/* Names the next value: "name=". */
void emit_sized_field(struct emitter *emitter, const char *name, size_t length);

static inline void emit_field(struct emitter *emitter, const char *name)
{
    emit_sized_field(emitter, name, strlen(name));
}

/* Names it in JSON only, for a member that the text leaves unnamed. */
void emit_json_field(struct emitter *emitter, const char *name);
/* The next value is what the last one became: "1 => 2", or {"before":1,"after":2}. */
void emit_changed(struct emitter *emitter);
/* Text straight before the next value, such as the "@" of an abstract socket's name. */
void emit_prefix(struct emitter *emitter, const char *text);

/* Text only: a comment after the last value. */
void emit_comment(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2);
/* The same around the values that come before emit_close_comment(). Not for JSON. */
void emit_open_comment(struct emitter *emitter);
void emit_close_comment(struct emitter *emitter);
/* Text only: "..." in the place of members that are shown only with -v. */
void emit_abbreviated(struct emitter *emitter);
/* "..." in the place of elements past a limit. */
void emit_cut(struct emitter *emitter);

/*
 * Brackets the names that stand for a number, which emit_word() and emit_hex() then add and "|"
 * joins. The constant style decides whether the names, the number or both are kept.
 */
enum number_base {
    BASE_HEX,
    BASE_OCTAL,
    BASE_SIGNED,
};
void emit_open_names(struct emitter *emitter);
bool emit_has_names(const struct emitter *emitter);
void emit_close_names(struct emitter *emitter, uint64_t number, enum number_base base);
