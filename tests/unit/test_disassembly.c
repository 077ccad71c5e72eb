#include <elf.h>

#include "arch/disassembly.h"
#include "base/cleanup.h"
#include "unit.h"

static void add_name(const void *context, uint64_t address, struct strbuf *out)
{
    strbuf_add_string(out, " <f>");
}

/* The texts are what objdump prints for these bytes. */
static void spells_as_objdump_does(void **state)
{
    static const struct {
        const char *bytes, *text;
    } cases[] = {
        {"\x75\x10", "jne    1012 <f>"},
        {"\x48\x98", "cltq"},
        {"\xff\x50\x08", "call   *0x8(%rax)"},
        {"\x48\x83\xe4\xf0", "and    $0xfffffffffffffff0,%rsp"},
        {"\x83\x78\x04\x01", "cmpl   $0x1,0x4(%rax)"},
        {"\x0f\xb6\x07", "movzbl (%rdi),%eax"},
        {"\xf0\xff\x07", "lock incl (%rdi)"},
        {"\x0f\x1f\x07", "nopl   (%rdi)"},
        {"\xdf\x2f", "fildll (%rdi)"},
        {"\x06", "(bad)"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cursor code = cursor_over(cases[i].bytes, strlen(cases[i].bytes));
        CLEANUP(strbuf_free) struct strbuf text = {};

        disassemble(&(struct disassembler){EM_X86_64, false, add_name}, &code, 0x1000, &text);
        assert_string_equal(strbuf_string(&text), cases[i].text);
        assert_int_equal(code.left, 0);
    }
}

static void any_bytes_give_text_and_progress(void **state)
{
    struct generator generator = {{6}};

    for (int i = 0; i < 20000; i++) {
        struct disassembler disassembler = {i & 1 ? EM_386 : EM_X86_64, i & 2, add_name};
        CLEANUP(strbuf_free) struct strbuf text = {};
        unsigned char bytes[16];
        size_t size = 1 + random_below(&generator, sizeof(bytes));
        struct cursor code = cursor_over(bytes, size);

        random_fill(&generator, bytes, size);
        disassemble(&disassembler, &code, random_bits(&generator), &text);
        assert_true(text.length && code.left < size && !code.failed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spells_as_objdump_does),
        cmocka_unit_test(any_bytes_give_text_and_progress),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
