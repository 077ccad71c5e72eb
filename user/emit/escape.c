#include "emit/escape.h"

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

static char *put_hex(char *at, unsigned char byte)
{
    *at++ = '\\';
    *at++ = 'x';
    *at++ = "0123456789abcdef"[byte >> 4];
    *at++ = "0123456789abcdef"[byte & 15];
    return at;
}

/* As few digits as will do, unless the next byte would read as one more. */
static char *put_octal(char *at, unsigned char byte, bool digit_follows)
{
    *at++ = '\\';
    if (digit_follows || byte >= 0100)
        *at++ = '0' + (byte >> 6);
    if (digit_follows || byte >= 010)
        *at++ = '0' + (byte >> 3 & 7);
    *at++ = '0' + (byte & 7);
    return at;
}

void escape_c(struct strbuf *out, const void *bytes, size_t size, enum hex_strings hex,
              const char *also)
{
    const unsigned char *in = bytes;
    char *at = strbuf_reserve(out, 4 * size);
    bool all_hex = hex == HEX_ALWAYS || (hex == HEX_IF_BINARY && is_binary(in, size));

    for (size_t i = 0; i < size; i++) {
        unsigned char byte = in[i];

        if (all_hex) {
            at = put_hex(at, byte);
        } else if (escape_letters[byte]) {
            *at++ = '\\';
            *at++ = escape_letters[byte];
        } else if (is_graphic(byte) && !(also && strchr(also, byte))) {
            *at++ = byte;
        } else {
            at = put_octal(at, byte, i + 1 < size && in[i + 1] >= '0' && in[i + 1] <= '7');
        }
    }
    out->length = at - out->data;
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
