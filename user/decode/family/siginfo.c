/* siginfo_t, whose members depend on the signal and on who sent it. */
#include <signal.h>

#include "arch/syscalls.h"
#include "decode/family/signal_types.h"
#include "decode/family/time_types.h"

static const struct constants sender_codes =
    CONSTANTS(NULL, SYM(SI_USER), SYM(SI_KERNEL), SYM(SI_QUEUE), SYM(SI_TIMER), SYM(SI_MESGQ),
              SYM(SI_ASYNCIO), SYM(SI_SIGIO), SYM(SI_TKILL), SYM(SI_DETHREAD), SYM(SI_ASYNCNL));
static const struct constants child_codes =
    CONSTANTS(NULL, SYM(CLD_EXITED), SYM(CLD_KILLED), SYM(CLD_DUMPED), SYM(CLD_TRAPPED),
              SYM(CLD_STOPPED), SYM(CLD_CONTINUED));
static const struct constants segmentation_codes = CONSTANTS(
    NULL, SYM(SEGV_MAPERR), SYM(SEGV_ACCERR), SYM(SEGV_BNDERR), SYM(SEGV_PKUERR), SYM(SEGV_ACCADI),
    SYM(SEGV_ADIDERR), SYM(SEGV_ADIPERR), SYM(SEGV_MTEAERR), SYM(SEGV_MTESERR));
static const struct constants bus_codes =
    CONSTANTS(NULL, SYM(BUS_ADRALN), SYM(BUS_ADRERR), SYM(BUS_OBJERR), SYM(BUS_MCEERR_AR),
              SYM(BUS_MCEERR_AO));
static const struct constants instruction_codes = CONSTANTS(
    NULL, SYM(ILL_ILLOPC), SYM(ILL_ILLOPN), SYM(ILL_ILLADR), SYM(ILL_ILLTRP), SYM(ILL_PRVOPC),
    SYM(ILL_PRVREG), SYM(ILL_COPROC), SYM(ILL_BADSTK), SYM(ILL_BADIADDR));
static const struct constants arithmetic_codes = CONSTANTS(
    NULL, SYM(FPE_INTDIV), SYM(FPE_INTOVF), SYM(FPE_FLTDIV), SYM(FPE_FLTOVF), SYM(FPE_FLTUND),
    SYM(FPE_FLTRES), SYM(FPE_FLTINV), SYM(FPE_FLTSUB), SYM(FPE_FLTUNK), SYM(FPE_CONDTRAP));
static const struct constants trap_codes =
    CONSTANTS(NULL, SYM(TRAP_BRKPT), SYM(TRAP_TRACE), SYM(TRAP_BRANCH), SYM(TRAP_HWBKPT),
              SYM(TRAP_UNK), {6, "TRAP_PERF"});
static const struct constants poll_codes = CONSTANTS(
    NULL, SYM(POLL_IN), SYM(POLL_OUT), SYM(POLL_MSG), SYM(POLL_ERR), SYM(POLL_PRI), SYM(POLL_HUP));
static const struct constants syscall_codes =
    CONSTANTS(NULL, {1, "SYS_SECCOMP"}, {2, "SYS_USER_DISPATCH"});

static const struct constants *const codes_by_signal[SIGNAL_COUNT] = {
    [SIGCHLD] = &child_codes,      [SIGSEGV] = &segmentation_codes, [SIGBUS] = &bus_codes,
    [SIGILL] = &instruction_codes, [SIGFPE] = &arithmetic_codes,    [SIGTRAP] = &trap_codes,
    [SIGIO] = &poll_codes,         [SIGSYS] = &syscall_codes,
};

static void describe_code(struct call *call, const siginfo_t *info)
{
    const struct constants *own =
        (unsigned)info->si_signo < SIGNAL_COUNT ? codes_by_signal[info->si_signo] : NULL;
    bool is_general = !own || constant_name(&sender_codes, (uint32_t)info->si_code);

    emit_field(&call->emitter, "si_code");
    emit_enum(&call->emitter, is_general ? &sender_codes : own, (uint32_t)info->si_code);
}

static void describe_sender(struct call *call, const siginfo_t *info)
{
    describe_member(call, "si_pid", &type_pid, info->si_pid);
    describe_member(call, "si_uid", &type_uid, info->si_uid);
}

static void describe_payload(struct call *call, const siginfo_t *info)
{
    describe_member(call, "si_int", &type_int, info->si_int);
    describe_member(call, "si_ptr", &type_address, (uintptr_t)info->si_ptr);
}

static void describe_readiness(struct call *call, const siginfo_t *info)
{
    describe_member(call, "si_band", &type_s64, info->si_band);
    describe_member(call, "si_fd", &type_int, info->si_fd);
}

static void describe_fault(struct call *call, const siginfo_t *info)
{
    int code = info->si_code;

    describe_member(call, "si_addr", &type_address, (uintptr_t)info->si_addr);
    if (info->si_signo == SIGBUS && (code == BUS_MCEERR_AR || code == BUS_MCEERR_AO))
        describe_member(call, "si_addr_lsb", &type_hex32, (uint16_t)info->si_addr_lsb);
    if (info->si_signo == SIGSEGV && code == SEGV_PKUERR)
        describe_member(call, "si_pkey", &type_uint, info->si_pkey);
    if (info->si_signo == SIGSEGV && code == SEGV_BNDERR) {
        describe_member(call, "si_lower", &type_address, (uintptr_t)info->si_lower);
        describe_member(call, "si_upper", &type_address, (uintptr_t)info->si_upper);
    }
}

static void describe_refused_call(struct call *call, const siginfo_t *info)
{
    struct emitter *emitter = &call->emitter;
    uint32_t number = info->si_syscall;
    unsigned abi = 0;

    while (abi < ABI_COUNT && arch_audit_ids.entries[abi].value != info->si_arch)
        abi++;

    const char *name = abi < ABI_COUNT && number < SYSCALL_FIRST_UNNUMBERED
                           ? arch_syscall_names[abi][number]
                           : NULL;

    describe_member(call, "si_call_addr", &type_address, (uintptr_t)info->si_call_addr);
    emit_field(emitter, "si_syscall");
    if (name && abi == call->abi) {
        emit_open_names(emitter);
        emit_wordf(emitter, "__NR_%s", name);
        emit_close_names(emitter, number, BASE_SIGNED);
    } else {
        emit_unsigned(emitter, number);
        if (name && emitter->style.constants != CONSTANTS_RAW)
            emit_comment(emitter, "%s", name);
    }
    describe_member(call, "si_arch", ENUM(arch_audit_ids), info->si_arch);
}

static void describe_from_process(struct call *call, const siginfo_t *info)
{
    if (info->si_code == SI_SIGIO) {
        describe_readiness(call, info);
        return;
    }
    if (info->si_code == SI_TIMER) {
        describe_member(call, "si_timerid", &type_hex32, info->si_timerid);
        describe_member(call, "si_overrun", &type_int, info->si_overrun);
        describe_payload(call, info);
        return;
    }
    describe_sender(call, info);
    if (info->si_code != SI_USER && info->si_code != SI_TKILL && info->si_ptr)
        describe_payload(call, info);
}

static void describe_from_kernel(struct call *call, const siginfo_t *info)
{
    switch (info->si_signo) {
    case SIGCHLD:
        describe_sender(call, info);
        describe_member(call, "si_status", info->si_code == CLD_EXITED ? &type_int : &type_signal,
                        info->si_status);
        describe_member(call, "si_utime", &type_ticks, info->si_utime);
        describe_member(call, "si_stime", &type_ticks, info->si_stime);
        break;
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGFPE:
    case SIGTRAP:
        describe_fault(call, info);
        break;
    case SIGIO:
        if (info->si_code <= POLL_HUP)
            describe_readiness(call, info);
        break;
    case SIGSYS:
        describe_refused_call(call, info);
        break;
    default:
        if (info->si_pid || info->si_uid)
            describe_sender(call, info);
        if (info->si_ptr)
            describe_payload(call, info);
    }
}

static void describe_siginfo(struct call *call, const struct value *value)
{
    siginfo_t info = {};

    memcpy(&info, value->bytes, SIGINFO_BYTES);
    emit_open_struct(&call->emitter);
    if (info.si_signo) {
        describe_member(call, "si_signo", &type_signal, info.si_signo);
        describe_code(call, &info);
        if (info.si_errno)
            describe_member(call, "si_errno", &type_errno, info.si_errno);
        if (info.si_code <= 0)
            describe_from_process(call, &info);
        else
            describe_from_kernel(call, &info);
    }
    emit_close(&call->emitter);
}

const struct type type_siginfo = {describe_siginfo, SIGINFO_BYTES, .is_aggregate = true};
