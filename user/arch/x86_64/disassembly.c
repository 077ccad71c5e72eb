#include "arch/disassembly.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <inttypes.h>

#define MNEMONIC_COLUMNS 6

struct decoded {
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t address;
    bool is_intel;
};

struct respelling {
    const char *from, *to;
};

bool disassembler_knows(unsigned machine)
{
    return machine == EM_X86_64 || machine == EM_386;
}

bool disassembly_is_system_call(const char *text)
{
    return strcmp(text, "syscall") == 0 || strcmp(text, "int    $0x80") == 0 ||
           strcmp(text, "int    0x80") == 0;
}

static char size_letter(unsigned bits)
{
    return bits == 8 ? 'b' : bits == 16 ? 'w' : bits == 32 ? 'l' : 'q';
}

/* A condition has several names, and compilers write other ones than Zydis does. */
static bool add_conditional(const char *name, struct strbuf *out)
{
    static const char *const stems[] = {"j", "set", "cmov"};
    static const struct respelling conditions[] = {
        {"z", "e"}, {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"},
    };

    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        size_t length = strlen(stems[i]);

        if (strncmp(name, stems[i], length) != 0)
            continue;
        for (size_t j = 0; j < COUNT_OF(conditions); j++) {
            if (strcmp(name + length, conditions[j].from) == 0) {
                strbuf_printf(out, "%s%s", stems[i], conditions[j].to);
                return true;
            }
        }
    }
    return false;
}

/* AT&T syntax puts the size in the mnemonic where no register gives it. */
static bool needs_size_letter(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *raw = &decoded->raw;
    bool is_shift =
        raw->meta.category == ZYDIS_CATEGORY_SHIFT || raw->meta.category == ZYDIS_CATEGORY_ROTATE;
    const ZydisDecodedOperand *second = &decoded->operands[1];

    if (!raw->operand_count_visible || decoded->operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY)
        return false;
    if (raw->meta.isa_ext != ZYDIS_ISA_EXT_BASE || raw->meta.branch_type ||
        raw->meta.category == ZYDIS_CATEGORY_SETCC || raw->meta.category == ZYDIS_CATEGORY_PUSH ||
        raw->meta.category == ZYDIS_CATEGORY_POP || raw->mnemonic == ZYDIS_MNEMONIC_CMPXCHG8B)
        return false;
    return raw->operand_count_visible == 1 || second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
           (is_shift && raw->operand_count_visible == 2);
}

static void add_att_mnemonic(const struct decoded *decoded, const char *name, const char *formatted,
                             struct strbuf *out)
{
    static const struct respelling widenings[] = {
        {"cbw", "cbtw"}, {"cwde", "cwtl"}, {"cdqe", "cltq"},
        {"cwd", "cwtd"}, {"cdq", "cltd"},  {"cqo", "cqto"},
    };
    const ZydisDecodedInstruction *raw = &decoded->raw;
    const ZydisDecodedOperand *operands = decoded->operands;
    bool is_x87 = raw->meta.category == ZYDIS_CATEGORY_X87_ALU && raw->operand_count_visible &&
                  operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;

    for (size_t i = 0; i < COUNT_OF(widenings); i++)
        if (strcmp(name, widenings[i].from) == 0)
            name = widenings[i].to;
    if (raw->mnemonic == ZYDIS_MNEMONIC_MOVZX || raw->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
        raw->mnemonic == ZYDIS_MNEMONIC_MOVSXD)
        strbuf_printf(out, "%.4s%c%c", name, size_letter(operands[1].size),
                      size_letter(operands[0].size));
    else if (needs_size_letter(decoded))
        strbuf_printf(out, "%s%c", name, size_letter(operands[0].size));
    else if (is_x87 && name[1] == 'i')
        strbuf_printf(out, "%s%s", name,
                      operands[0].size == 16   ? "s"
                      : operands[0].size == 32 ? "l"
                                               : "ll");
    else if (is_x87 && operands[0].size >= 32 && operands[0].size <= 80)
        strbuf_printf(out, "%s%c", name,
                      operands[0].size == 32   ? 's'
                      : operands[0].size == 64 ? 'l'
                                               : 't');
    else
        strbuf_add_string(out, raw->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? formatted : name);
}

static void add_mnemonic(const struct decoded *decoded, const char *formatted, struct strbuf *out)
{
    const char *name = ZydisMnemonicGetString(decoded->raw.mnemonic);

    if (add_conditional(name, out))
        return;
    if (decoded->raw.mnemonic == ZYDIS_MNEMONIC_MOV && decoded->raw.raw.imm[0].size == 64)
        strbuf_add_string(out, "movabs");
    else if (decoded->is_intel)
        strbuf_add_string(out, formatted);
    else
        add_att_mnemonic(decoded, name, formatted, out);
}

static void init_formatter(ZydisFormatter *formatter, bool is_intel)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } settings[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_UNSIGNED},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };

    ZydisFormatterInit(formatter,
                       is_intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, is_intel);
}

static void add_words(const struct decoded *decoded, bool with_operands, struct strbuf *out)
{
    const ZydisDecodedInstruction *raw = &decoded->raw;
    size_t start = out->length;
    ZydisTokenType previous = ZYDIS_TOKEN_INVALID;
    const ZydisFormatterToken *token;
    ZydisFormatter formatter;
    char tokens[1024];

    init_formatter(&formatter, decoded->is_intel);

    ZyanStatus status = ZydisFormatterTokenizeInstruction(
        &formatter, raw, decoded->operands, raw->operand_count_visible, tokens, sizeof(tokens),
        decoded->address, &token, NULL);
    for (; ZYAN_SUCCESS(status); status = ZydisFormatterTokenNext(&token)) {
        ZydisTokenType type;
        const char *text;

        ZydisFormatterTokenGetValue(token, &type, &text);
        if (type == ZYDIS_TOKEN_MNEMONIC) {
            if (previous != ZYDIS_TOKEN_MNEMONIC)
                add_mnemonic(decoded, text, out);
        } else if (previous == ZYDIS_TOKEN_MNEMONIC) {
            size_t width = LESSER(out->length - start, MNEMONIC_COLUMNS);

            strbuf_add_repeated(out, ' ', MNEMONIC_COLUMNS + 1 - width);
            if (!with_operands)
                return;
            if (!decoded->is_intel && raw->meta.branch_type && raw->mnemonic != ZYDIS_MNEMONIC_RET)
                strbuf_add_char(out, '*');
        } else if (type != ZYDIS_TOKEN_WHITESPACE || previous != ZYDIS_TOKEN_DELIMITER) {
            /* Only some releases of Zydis write the star of an indirect branch themselves. */
            strbuf_add_string(out, text + (!decoded->is_intel && *text == '*'));
        }
        previous = type;
    }
}

static bool is_relative(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY
               ? operand->mem.base == ZYDIS_REGISTER_RIP
               : operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
}

uint64_t disassemble(const struct disassembler *disassembler, struct cursor *code, uint64_t address,
                     struct strbuf *out)
{
    struct decoded decoded = {.address = address, .is_intel = disassembler->is_intel};
    bool is_64 = disassembler->machine == EM_X86_64;
    ZydisDecoder decoder;
    ZyanU64 target = 0;

    ZydisDecoderInit(&decoder,
                     is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->at, code->left, &decoded.raw,
                                             decoded.operands))) {
        cursor_take(code, 1);
        strbuf_add_string(out, "(bad)");
        return 0;
    }
    cursor_take(code, decoded.raw.length);
    /* Zydis counts the unused register field of a long no-op as an operand. */
    if (decoded.raw.mnemonic == ZYDIS_MNEMONIC_NOP)
        decoded.raw.operand_count_visible = LESSER(decoded.raw.operand_count_visible, 1);

    bool is_branch = decoded.raw.raw.imm[0].is_relative;
    add_words(&decoded, !is_branch, out);
    for (size_t i = 0; i < decoded.raw.operand_count_visible; i++) {
        if (!is_relative(&decoded.operands[i]))
            continue;
        ZydisCalcAbsoluteAddress(&decoded.raw, &decoded.operands[i], address, &target);
        strbuf_printf(out, "%s%" PRIx64, is_branch ? "" : "        # ", (uint64_t)target);
        disassembler->add_name(disassembler->context, target, out);
    }
    return is_branch ? target : 0;
}
