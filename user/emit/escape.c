#include "emit/escape.h"

#include <endian.h>
#include <stdbool.h>

#include "base/text.h"

/* The letter that follows a backslash, for the bytes that have one. */
static const char escape_letters[256] = {
    ['\t'] = 't', ['\n'] = 'n', ['\v'] = 'v',  ['\f'] = 'f',
    ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
};

static bool is_graphic(unsigned char byte)
{
    return byte >= ' ' && byte < 0x7f;
}

static bool is_binary(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!is_graphic(bytes[i]) && !escape_letters[bytes[i]])
            return true;
    return false;
}

static char *put_hex_escape(char *at, unsigned char byte)
{
    *at++ = '\\';
    *at++ = 'x';
    *at++ = "0123456789abcdef"[byte >> 4];
    *at++ = "0123456789abcdef"[byte & 15];
    return at;
}

/* As few digits as will do, unless the next byte would read as one more. */
static char *put_octal_escape(char *at, unsigned char byte, bool digit_follows)
{
    *at++ = '\\';
    if (digit_follows || byte >= 0100)
        *at++ = '0' + (byte >> 6);
    if (digit_follows || byte >= 010)
        *at++ = '0' + (byte >> 3 & 7);
    *at++ = '0' + (byte & 7);
    return at;
}

static bool is_plain(unsigned char byte)
{
    return is_graphic(byte) && !escape_letters[byte];
}

static ALWAYS_INLINE char *put_special(char *at, const unsigned char *in, const unsigned char *end)
{
    if (!escape_letters[*in])
        return put_octal_escape(at, *in, in + 1 < end && in[1] >= '0' && in[1] <= '7');
    at[0] = '\\';
    at[1] = escape_letters[*in];
    return at + 2;
}

typedef signed char block __attribute__((vector_size(8)));

/* Copies a whole block, and returns how many bytes at its start need no escape. */
static size_t copy_block(char *at, const unsigned char *in)
{
    block bytes;

    memcpy(&bytes, in, sizeof(bytes));
    memcpy(at, &bytes, sizeof(bytes));

    uint64_t special =
        le64toh((uint64_t)((bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\')));
    return special ? (size_t)__builtin_ctzll(special) / 8 : sizeof(block);
}

static char *put_text(char *at, const unsigned char *in, const unsigned char *end)
{
    while (end - in >= (ptrdiff_t)sizeof(block)) {
        size_t plain = copy_block(at, in);

        at += plain;
        in += plain;
        if (plain == sizeof(block))
            continue;
        /* Binary data has long runs of them. */
        do
            at = put_special(at, in++, end);
        while (in < end && *in < ' ');
    }
    for (; in < end; in++) {
        if (is_plain(*in))
            *at++ = (char)*in;
        else
            at = put_special(at, in, end);
    }
    return at;
}

static bool wants_hex(const void *bytes, size_t size, enum hex_strings hex)
{
    return hex == HEX_ALWAYS || (hex == HEX_IF_BINARY && is_binary(bytes, size));
}

char *put_escaped(char *at, const void *bytes, size_t size, enum hex_strings hex)
{
    const unsigned char *in = bytes;

    if (!size)
        return at;
    if (!wants_hex(in, size, hex))
        return put_text(at, in, in + size);
    for (size_t i = 0; i < size; i++)
        at = put_hex_escape(at, in[i]);
    return at;
}

void escape_c(struct strbuf *out, const void *bytes, size_t size, enum hex_strings hex,
              const char *also)
{
    const unsigned char *in = bytes;
    char *at = strbuf_reserve(out, ESCAPED_BYTES * size);

    if (!also || wants_hex(in, size, hex)) {
        strbuf_commit(out, put_escaped(at, in, size, hex));
        return;
    }
    for (size_t i = 0; i < size; i++) {
        if (is_plain(in[i]) && !strchr(also, in[i]))
            *at++ = (char)in[i];
        else
            at = put_special(at, in + i, in + size);
    }
    strbuf_commit(out, at);
}

static void add_json_code(struct strbuf *out, unsigned code)
{
    if (code > 0xffff) {
        add_json_code(out, 0xd800 + ((code - 0x10000) >> 10));
        code = 0xdc00 + (code & 0x3ff);
    }
    strbuf_add_string(out, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        strbuf_add_char(out, "0123456789abcdef"[code >> shift & 15]);
}

void escape_json(struct strbuf *out, const void *bytes, size_t size)
{
    const char *in = bytes;

    strbuf_add_char(out, '"');
    for (size_t at = 0; at < size;) {
        unsigned char byte = in[at];

        if (escape_letters[byte] && byte != '\v') {
            strbuf_add(out, (char[]){'\\', escape_letters[byte]}, 2);
            at++;
        } else if (is_graphic(byte)) {
            strbuf_add_char(out, in[at++]);
        } else {
            struct text_char next = text_next(in + at, size - at);

            if (next.printable)
                strbuf_add(out, in + at, next.length);
            else
                add_json_code(out, next.valid ? next.code : 0xfffd);
            at += next.length;
        }
    }
    strbuf_add_char(out, '"');
}
