/* Numbers and characters, in ltrace's text. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "decode/describe.h"
#include "decode/library/show.h"

#define LARGEST_GUESSED_DECIMAL 9999

static uint64_t own_bits(const struct lens *lens, uint64_t bits)
{
    return lens->size < sizeof(bits) ? bits & ((1ULL << 8 * lens->size) - 1) : bits;
}

int64_t lens_number(const struct lens *lens, uint64_t bits)
{
    if (lens->is_signed && lens->size && lens->size < sizeof(bits))
        return value_signed(&(struct value){.bits = bits, .size = lens->size});
    return (int64_t)own_bits(lens, bits);
}

void show_unknown(struct emitter *emitter)
{
    emit_word(emitter, "?");
}

void show_pointer(struct emitter *emitter, uint64_t address)
{
    if (address || emitter->json)
        emit_address(emitter, address);
    else
        emit_word(emitter, "nil");
}

static void show_character(struct emitter *emitter, int64_t number)
{
    static const char special[] = "\a\b\t\n\v\f\r\\'", letters[] = "abtnvfr\\'";
    unsigned char byte = number;
    const char *found = memchr(special, byte, sizeof(special) - 1);

    if (number < INT8_MIN || number > UINT8_MAX)
        emit_signed(emitter, number);
    else if (emitter->json)
        emit_string(emitter, &byte, 1, false);
    else if (found)
        emit_wordf(emitter, "'\\%c'", letters[found - special]);
    else if (byte >= ' ' && byte <= '~')
        emit_wordf(emitter, "'%c'", byte);
    else if (byte)
        emit_wordf(emitter, "'\\%03o'", byte);
    else
        emit_word(emitter, "'\\0'");
}

static bool bit_at(const unsigned char *bytes, size_t index)
{
    return bytes[index / 8] >> index % 8 & 1;
}

void show_bits(struct emitter *emitter, const unsigned char *bytes, size_t size)
{
    CLEANUP(strbuf_free) struct strbuf text = {};
    size_t set = 0, count = 8 * size;

    for (size_t i = 0; i < size; i++)
        set += __builtin_popcount(bytes[i]);

    bool listed = set <= count / 2;
    for (size_t i = 0; i < count; i++) {
        size_t first = i;

        if (bit_at(bytes, i) != listed)
            continue;
        while (i + 1 < count && bit_at(bytes, i + 1) == listed)
            i++;
        strbuf_printf(&text, "%s%zu", text.length ? "," : "", first);
        if (i > first)
            strbuf_printf(&text, "-%zu", i);
    }
    emit_wordf(emitter, "%s<%s>", listed ? "" : "~", strbuf_string(&text));
}

static void show_float(struct emitter *emitter, const struct lens *lens, uint64_t bits)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } pun = {bits};
    double number = lens->size == sizeof(float) ? pun.narrow : pun.wide;

    emit_wordf(emitter, lens->style == SHOWN_HEX ? "%a" : "%f", number);
}

static void show_number(struct emitter *emitter, const struct lens *lens, int64_t number)
{
    if (lens->is_signed)
        emit_signed(emitter, number);
    else
        emit_unsigned(emitter, number);
}

void show_scalar(struct showing *showing, const struct lens *lens, uint64_t bits)
{
    struct emitter *emitter = &showing->call.emitter;
    int64_t number = lens_number(lens, bits);
    const char *name = lens->constants ? constant_name(lens->constants, number) : NULL;
    bool is_small = number >= -LARGEST_GUESSED_DECIMAL && number <= LARGEST_GUESSED_DECIMAL;

    bits = own_bits(lens, bits);
    if (lens->kind == LENS_FLOAT)
        show_float(emitter, lens, bits);
    else if (lens->type)
        describe_as(&showing->call, lens->type, bits);
    else if (name)
        emit_constant(emitter, name, number, BASE_SIGNED);
    else if (lens->style == SHOWN_CHARACTER)
        show_character(emitter, number);
    else if (lens->style == SHOWN_BOOLEAN)
        emit_word(emitter, bits ? "true" : "false");
    else if (lens->style == SHOWN_BITS)
        show_bits(emitter, (const unsigned char *)&bits, lens->size);
    else if (lens->style == SHOWN_OCTAL)
        emit_wordf(emitter, "0%" PRIo64, bits);
    else if (lens->style == SHOWN_ADDRESS && emitter->json)
        emit_address(emitter, bits);
    else if (lens->style == SHOWN_HEX || lens->style == SHOWN_ADDRESS ||
             (lens->style == SHOWN_GUESSED && !is_small))
        emit_hex(emitter, bits);
    else
        show_number(emitter, lens, number);
}
