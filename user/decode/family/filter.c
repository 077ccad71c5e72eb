/* Classic BPF programs, as seccomp and sockets take them. */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "decode/family/filter_types.h"

const struct constants seccomp_actions =
    CONSTANTS("SECCOMP_RET_???", SYM(SECCOMP_RET_KILL_PROCESS), SYM(SECCOMP_RET_KILL_THREAD),
              SYM(SECCOMP_RET_TRAP), SYM(SECCOMP_RET_ERRNO), SYM(SECCOMP_RET_USER_NOTIF),
              SYM(SECCOMP_RET_TRACE), SYM(SECCOMP_RET_LOG), SYM(SECCOMP_RET_ALLOW));

static const struct constants classes =
    CONSTANTS("BPF_???", SYM(BPF_LD), SYM(BPF_LDX), SYM(BPF_ST), SYM(BPF_STX), SYM(BPF_ALU),
              SYM(BPF_JMP), SYM(BPF_RET), SYM(BPF_MISC));
static const struct constants sizes =
    CONSTANTS("BPF_???", SYM(BPF_W), SYM(BPF_H), SYM(BPF_B), SYM(BPF_DW));
static const struct constants modes =
    CONSTANTS("BPF_???", SYM(BPF_IMM), SYM(BPF_ABS), SYM(BPF_IND), SYM(BPF_MEM), SYM(BPF_LEN),
              SYM(BPF_MSH), SYM(BPF_XADD));
static const struct constants sources = CONSTANTS("BPF_???", SYM(BPF_K), SYM(BPF_X), SYM(BPF_A));
static const struct constants arithmetic =
    CONSTANTS("BPF_???", SYM(BPF_ADD), SYM(BPF_SUB), SYM(BPF_MUL), SYM(BPF_DIV), SYM(BPF_OR),
              SYM(BPF_AND), SYM(BPF_LSH), SYM(BPF_RSH), SYM(BPF_NEG), SYM(BPF_MOD), SYM(BPF_XOR),
              SYM(BPF_MOV), SYM(BPF_ARSH), SYM(BPF_END));
static const struct constants jumps =
    CONSTANTS("BPF_???", SYM(BPF_JA), SYM(BPF_JEQ), SYM(BPF_JGT), SYM(BPF_JGE), SYM(BPF_JSET),
              SYM(BPF_JNE), SYM(BPF_JSGT), SYM(BPF_JSGE), SYM(BPF_CALL), SYM(BPF_EXIT),
              SYM(BPF_JLT), SYM(BPF_JLE), SYM(BPF_JSLT), SYM(BPF_JSLE));
static const struct constants transfers = CONSTANTS("BPF_???", SYM(BPF_TAX), SYM(BPF_TXA));
static const struct constants ancillary_data =
    CONSTANTS("SKF_AD_???", SYM(SKF_AD_PROTOCOL), SYM(SKF_AD_PKTTYPE), SYM(SKF_AD_IFINDEX),
              SYM(SKF_AD_NLATTR), SYM(SKF_AD_NLATTR_NEST), SYM(SKF_AD_MARK), SYM(SKF_AD_QUEUE),
              SYM(SKF_AD_HATYPE), SYM(SKF_AD_RXHASH), SYM(SKF_AD_CPU), SYM(SKF_AD_ALU_XOR_X),
              SYM(SKF_AD_VLAN_TAG), SYM(SKF_AD_VLAN_TAG_PRESENT), SYM(SKF_AD_PAY_OFFSET),
              SYM(SKF_AD_RANDOM), SYM(SKF_AD_VLAN_TPID));
/* From the highest down. */
static const struct constants load_bases =
    CONSTANTS(NULL, SYM(SKF_AD_OFF), SYM(SKF_NET_OFF), SYM(SKF_LL_OFF));

/* The two bit fields that may follow the class, by class. */
static const struct code_part {
    unsigned mask;
    const struct constants *names;
} code_parts[][2] = {
    [BPF_LD] = {{BPF_SIZE(~0U), &sizes}, {BPF_MODE(~0U), &modes}},
    [BPF_LDX] = {{BPF_SIZE(~0U), &sizes}, {BPF_MODE(~0U), &modes}},
    [BPF_ALU] = {{BPF_SRC(~0U), &sources}, {BPF_OP(~0U), &arithmetic}},
    [BPF_JMP] = {{BPF_SRC(~0U), &sources}, {BPF_OP(~0U), &jumps}},
    [BPF_RET] = {{BPF_RVAL(~0U), &sources}},
    [BPF_MISC] = {{BPF_MISCOP(~0U), &transfers}},
};

static void describe_code(struct emitter *emitter, unsigned code)
{
    const struct code_part *parts = code_parts[BPF_CLASS(code)];
    unsigned rest = code & ~(BPF_CLASS(~0U) | parts[0].mask | parts[1].mask);

    emit_open_phrase(emitter, "|");
    emit_enum(emitter, &classes, BPF_CLASS(code));
    for (int i = 0; i < 2 && parts[i].mask; i++)
        emit_enum(emitter, parts[i].names, code & parts[i].mask);
    if (rest && !parts[1].mask) {
        emit_hex(emitter, rest);
        emit_comment(emitter, "BPF_???");
    }
    emit_close(emitter);
}

typedef void operand_describer(struct emitter *emitter, const struct sock_filter *instruction);

static void describe_seccomp_operand(struct emitter *emitter, const struct sock_filter *instruction)
{
    if (BPF_CLASS(instruction->code) != BPF_RET) {
        emit_hex(emitter, instruction->k);
        return;
    }
    emit_open_phrase(emitter, "|");
    emit_enum(emitter, &seccomp_actions, instruction->k & SECCOMP_RET_ACTION_FULL);
    if (instruction->k & SECCOMP_RET_DATA)
        emit_hex(emitter, instruction->k & SECCOMP_RET_DATA);
    emit_close(emitter);
}

static void describe_socket_operand(struct emitter *emitter, const struct sock_filter *instruction)
{
    const struct constant *base = load_bases.entries;

    while (base->name && instruction->k < base->value)
        base++;
    if (!base->name || BPF_CLASS(instruction->code) != BPF_LD ||
        BPF_MODE(instruction->code) != BPF_ABS) {
        emit_hex(emitter, instruction->k);
        return;
    }
    emit_open_phrase(emitter, "+");
    emit_enum(emitter, &load_bases, base->value);
    if (base->value == SYM_VALUE(SKF_AD_OFF))
        emit_enum(emitter, &ancillary_data, instruction->k - base->value);
    else
        emit_unsigned(emitter, instruction->k - base->value);
    emit_close(emitter);
}

static void describe_instruction(struct emitter *emitter, const struct sock_filter *instruction,
                                 operand_describer *describe_operand)
{
    bool has_targets = instruction->jt || instruction->jf;

    emit_open_function(emitter, has_targets ? "BPF_JUMP" : "BPF_STMT");
    describe_code(emitter, instruction->code);
    if (has_targets) {
        emit_hex(emitter, instruction->k);
        emit_hex(emitter, instruction->jt);
        emit_hex(emitter, instruction->jf);
    } else {
        describe_operand(emitter, instruction);
    }
    emit_close(emitter);
}

static void describe_seccomp_instruction(struct call *call, const struct value *value)
{
    describe_instruction(&call->emitter, value->bytes, describe_seccomp_operand);
}

static void describe_socket_instruction(struct call *call, const struct value *value)
{
    describe_instruction(&call->emitter, value->bytes, describe_socket_operand);
}

static const struct type type_seccomp_instruction =
    OPAQUE_STRUCT(describe_seccomp_instruction, struct sock_filter);
const struct type type_socket_instruction =
    OPAQUE_STRUCT(describe_socket_instruction, struct sock_filter);

static void describe_instructions(struct call *call, const struct value *pointer)
{
    if (call->style.verbose)
        describe_array(call, pointer);
    else
        describe_address(call, pointer);
}

#define PROGRAM(instruction)                                                                       \
    STRUCT(struct sock_fprog, FIELD(struct sock_fprog, len, &type_unsigned),                       \
           FIELD(struct sock_fprog, filter,                                                        \
                 POINTER(describe_instructions, INHERITED, &(instruction),                         \
                         .count = MEMBER(struct sock_fprog, len), .limit = BPF_MAXINSNS,           \
                         .only_verbose = true)))

const struct type type_seccomp_program = PROGRAM(type_seccomp_instruction);
const struct type type_socket_program = PROGRAM(type_socket_instruction);
