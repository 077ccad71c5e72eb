#include <inttypes.h>

#include "base/cleanup.h"
#include "emit/constants.h"
#include "unit.h"

static const struct constants modes =
    CONSTANTS("MODE_???", {0, "NONE"}, {3, "BOTH"}, {1, "READ"}, {2, "WRITE"});

static void expect(void (*describe)(struct emitter *), struct emit_style style,
                   const char *expected)
{
    CLEANUP(strbuf_free) struct strbuf out = {};
    struct emitter emitter;

    emitter_begin(&emitter, &out, style);
    describe(&emitter);
    emitter_end(&emitter);
    assert_string_equal(strbuf_string(&out), expected);
}

static void describe_nested(struct emitter *emitter)
{
    emit_field(emitter, "named");
    emit_address(emitter, 0);
    emit_open_struct(emitter);
    emit_field(emitter, "device");
    emit_open_function(emitter, "makedev");
    emit_hex(emitter, 1);
    emit_string(emitter, "a", 1, false);
    emit_close(emitter);
    emit_field(emitter, "size");
    emit_unsigned(emitter, 128);
    emit_changed(emitter);
    emit_unsigned(emitter, 16);
    emit_comment(emitter, "%d bytes", 16);
    emit_abbreviated(emitter);
    emit_close(emitter);
    emit_open_set(emitter);
    emit_word(emitter, "INT");
    emit_octal(emitter, 7);
    emit_cut(emitter);
    emit_close(emitter);
}

static void one_description_gives_text_and_json(void **state)
{
    expect(describe_nested, (struct emit_style){},
           "named=NULL, {device=makedev(0x1, \"a\"), size=128 => 16 /* 16 bytes */, ...}, [INT 007 "
           "...]");
    expect(describe_nested, (struct emit_style){.json = true},
           "{\"named\":null},{\"device\":\"makedev(0x1, \\\"a\\\")\","
           "\"size\":{\"before\":128,\"after\":16}},[\"INT\",\"007\"]");
}

static void describe_modes(struct emitter *emitter)
{
    emit_flags(emitter, &modes, 0);
    emit_flags(emitter, &modes, 0x13);
    emit_flags(emitter, &modes, 0x10);
    emit_enum(emitter, &modes, 2);
    emit_enum(emitter, &modes, 9);
}

static void constants_follow_the_style(void **state)
{
    expect(describe_modes, (struct emit_style){},
           "NONE, BOTH|0x10, 0x10 /* MODE_??? */, WRITE, 0x9 /* MODE_??? */");
    expect(describe_modes, (struct emit_style){.constants = CONSTANTS_RAW},
           "0, 0x13, 0x10, 0x2, 0x9");
    expect(describe_modes, (struct emit_style){.constants = CONSTANTS_VERBOSE},
           "0 /* NONE */, 0x13 /* BOTH|0x10 */, 0x10 /* MODE_??? */, 0x2 /* WRITE */, 0x9 /* "
           "MODE_??? */");
}

static void describe_strings(struct emitter *emitter)
{
    emit_string(emitter, "a\"\\\n", 4, true);
    emit_string(emitter, "\0011\0018\033\xc3\xa9\xff", 8, false);
}

static void strings_are_escaped(void **state)
{
    expect(describe_strings, (struct emit_style){},
           "\"a\\\"\\\\\\n\"..., \"\\0011\\18\\33\\303\\251\\377\"");
    expect(describe_strings, (struct emit_style){.hex = HEX_IF_BINARY},
           "\"a\\\"\\\\\\n\"..., \"\\x01\\x31\\x01\\x38\\x1b\\xc3\\xa9\\xff\"");
    expect(describe_strings, (struct emit_style){.json = true},
           "\"a\\\"\\\\\\n\",\"\\u00011\\u00018\\u001b\xc3\xa9\\ufffd\"");
}

static void expect_number(uint64_t value)
{
    CLEANUP(strbuf_free) struct strbuf out = {}, expected = {};
    struct emitter emitter;

    emitter_begin(&emitter, &out, (struct emit_style){});
    emit_unsigned(&emitter, value);
    emit_signed(&emitter, (int64_t)value);
    emit_hex(&emitter, value);
    emit_octal(&emitter, value);
    strbuf_add_padded(&out, value, 9, '0');
    strbuf_printf(&expected, "%" PRIu64 ", %" PRId64 ", %#" PRIx64 ", %#03" PRIo64 "%09" PRIu64,
                  value, (int64_t)value, value, value, value);
    assert_string_equal(strbuf_string(&out), strbuf_string(&expected));
}

static void numbers_are_printfs_at_every_change_of_width(void **state)
{
    for (uint64_t shift = 0, power = 1; shift < 64; shift++, power *= 10) {
        expect_number(power - 1);
        expect_number(power);
        expect_number(-power);
        expect_number((1ULL << shift) - 1);
        expect_number(1ULL << shift);
    }
}

/* With `also`, escape_c() takes one byte at a time. */
static void escaping_by_blocks_equals_escaping_by_bytes(void **state)
{
    struct generator generator = {{3}};

    for (int round = 0; round < 20000; round++) {
        CLEANUP(strbuf_free) struct strbuf by_blocks = {}, by_bytes = {};
        size_t size = 1 + random_below(&generator, 40);
        AUTO_FREE unsigned char *bytes = malloc(size);

        random_fill(&generator, bytes, size);
        for (size_t i = 0; i < size; i++)
            if (random_below(&generator, 1 + round % 8))
                bytes[i] = '0' + bytes[i] % 10;
        escape_c(&by_blocks, bytes, size, HEX_NEVER, NULL);
        escape_c(&by_bytes, bytes, size, HEX_NEVER, "");
        assert_string_equal(strbuf_string(&by_blocks), strbuf_string(&by_bytes));
    }
}

#define LONG_NAME "A_NAME_THAT_IS_LONG_ENOUGH_FOR_TWO_OF_THEM_TO_OVERFLOW_A_SLOT"

static const struct constants long_names = CONSTANTS(NULL, {1, LONG_NAME}, {2, LONG_NAME});

static void describe_repeats(struct emitter *emitter)
{
    struct constants on_stack = modes;

    emit_flags(emitter, &on_stack, 0x10);
    emit_flags(emitter, &on_stack, 0x10);
    on_stack.unknown = NULL;
    emit_flags(emitter, &on_stack, 0x10);
    emit_flags(emitter, &on_stack, 3);
    on_stack = long_names;
    emit_flags(emitter, &on_stack, 3);
    emit_flags(emitter, &on_stack, 3);
}

static void cached_names_follow_their_table(void **state)
{
    expect(describe_repeats, (struct emit_style){},
           "0x10 /* MODE_??? */, 0x10 /* MODE_??? */, 0x10, BOTH, " LONG_NAME "|" LONG_NAME
           ", " LONG_NAME "|" LONG_NAME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_description_gives_text_and_json),
        cmocka_unit_test(constants_follow_the_style),
        cmocka_unit_test(strings_are_escaped),
        cmocka_unit_test(numbers_are_printfs_at_every_change_of_width),
        cmocka_unit_test(escaping_by_blocks_equals_escaping_by_bytes),
        cmocka_unit_test(cached_names_follow_their_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
