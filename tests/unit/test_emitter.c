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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_description_gives_text_and_json),
        cmocka_unit_test(constants_follow_the_style),
        cmocka_unit_test(strings_are_escaped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
