/* The requests of ptrace that deal with x86-64's registers. */
#include <inttypes.h>
#include <linux/ptrace.h>
#include <stdio.h>
#include <sys/user.h>

#include "decode/family/process_types.h"
#include "decode/family/signal_types.h"

#define SLOT(member, name)                                                                         \
    {                                                                                              \
        offsetof(struct user_regs_struct, member), "8*" #name                                      \
    }
#define PART(member)                                                                               \
    {                                                                                              \
        offsetof(struct user, member), "offsetof(struct user, " #member ")"                        \
    }

/* In ascending order. */
static const struct constants user_offsets = CONSTANTS(
    NULL, SLOT(r15, R15), SLOT(r14, R14), SLOT(r13, R13), SLOT(r12, R12), SLOT(rbp, RBP),
    SLOT(rbx, RBX), SLOT(r11, R11), SLOT(r10, R10), SLOT(r9, R9), SLOT(r8, R8), SLOT(rax, RAX),
    SLOT(rcx, RCX), SLOT(rdx, RDX), SLOT(rsi, RSI), SLOT(rdi, RDI), SLOT(orig_rax, ORIG_RAX),
    SLOT(rip, RIP), SLOT(cs, CS), SLOT(eflags, EFL), SLOT(rsp, RSP), SLOT(ss, SS), PART(u_fpvalid),
    PART(i387), PART(u_tsize), PART(u_dsize), PART(u_ssize), PART(start_code), PART(start_stack),
    PART(signal), PART(reserved), PART(u_ar0), PART(u_fpstate), PART(magic), PART(u_comm),
    PART(u_debugreg), {sizeof(struct user), "sizeof(struct user)"});

static void describe_user_offset(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    const struct constant *part = user_offsets.entries;
    char name[64];

    if (value->bits > sizeof(struct user) || call->abi == ABI_COMPAT) {
        describe_address(call, value);
        return;
    }
    while (part[1].name && part[1].value <= value->bits)
        part++;
    if (part->value == value->bits)
        snprintf(name, sizeof(name), "%s", part->name);
    else
        snprintf(name, sizeof(name), "%s+%" PRIu64, part->name, value->bits - part->value);

    if (emitter->style.constants == CONSTANTS_BY_NAME)
        emit_word(emitter, name);
    else
        describe_address(call, value);
    if (emitter->style.constants == CONSTANTS_VERBOSE)
        emit_comment(emitter, "%s", name);
}

#define REGISTER(name) FIELD(struct user_regs_struct, name, &type_hex)

static const struct type type_registers = STRUCT(
    struct user_regs_struct, REGISTER(r15), REGISTER(r14), REGISTER(r13), REGISTER(r12),
    REGISTER(rbp), REGISTER(rbx), REGISTER(r11), REGISTER(r10), REGISTER(r9), REGISTER(r8),
    REGISTER(rax), REGISTER(rcx), REGISTER(rdx), REGISTER(rsi), REGISTER(rdi), REGISTER(orig_rax),
    REGISTER(rip), REGISTER(cs), REGISTER(eflags), REGISTER(rsp), REGISTER(ss), REGISTER(fs_base),
    REGISTER(gs_base), REGISTER(ds), REGISTER(es), REGISTER(fs), REGISTER(gs));

#define PTRACE_PEEKUSER PTRACE_PEEKUSR
#define PTRACE_POKEUSER PTRACE_POKEUSR

const struct syscall_variant arch_ptrace_requests[] = {
    VARIANT(PTRACE_PEEKUSER,
            {&type_command, &type_pid, TYPE(describe_user_offset), OUT(&type_address)}),
    VARIANT(PTRACE_POKEUSER, {&type_command, &type_pid, TYPE(describe_user_offset), &type_address}),
    VARIANT(PTRACE_GETREGS, {&type_command, &type_pid, &type_unused, OUT(&type_registers)}),
    VARIANT(PTRACE_SETREGS, {&type_command, &type_pid, &type_unused, IN(&type_registers)}),
    VARIANT(PTRACE_GETFPREGS, {&type_command, &type_pid, &type_unused, &type_address}),
    VARIANT(PTRACE_SETFPREGS, {&type_command, &type_pid, &type_unused, &type_address}),
    VARIANT(PTRACE_GETFPXREGS, {&type_command, &type_pid, &type_address, &type_address}),
    VARIANT(PTRACE_SETFPXREGS, {&type_command, &type_pid, &type_address, &type_address}),
    VARIANT(PTRACE_GET_THREAD_AREA, {&type_command, &type_pid, &type_address, &type_address}),
    VARIANT(PTRACE_SET_THREAD_AREA, {&type_command, &type_pid, &type_address, &type_address}),
    VARIANT(PTRACE_ARCH_PRCTL, {&type_command, &type_pid, &type_address, &type_address}),
    VARIANT(PTRACE_SYSEMU, {&type_command, &type_pid, &type_address, &type_signal}),
    VARIANT(PTRACE_SYSEMU_SINGLESTEP, {&type_command, &type_pid, &type_address, &type_signal}),
    VARIANT(PTRACE_SINGLEBLOCK, {&type_command, &type_pid, &type_address, &type_signal}),
    {},
};
