/* Sending, handling and masking signals. */
#include <signal.h>
#include <stdio.h>

#include "decode/families.h"
#include "decode/family/signal_types.h"

#define FIRST_REALTIME_SIGNAL 32
#define SA_RESTORER 0x04000000

static const struct constants signals =
    CONSTANTS(NULL, SYM(SIGHUP), SYM(SIGINT), SYM(SIGQUIT), SYM(SIGILL), SYM(SIGTRAP), SYM(SIGABRT),
              SYM(SIGBUS), SYM(SIGFPE), SYM(SIGKILL), SYM(SIGUSR1), SYM(SIGSEGV), SYM(SIGUSR2),
              SYM(SIGPIPE), SYM(SIGALRM), SYM(SIGTERM), SYM(SIGSTKFLT), SYM(SIGCHLD), SYM(SIGCONT),
              SYM(SIGSTOP), SYM(SIGTSTP), SYM(SIGTTIN), SYM(SIGTTOU), SYM(SIGURG), SYM(SIGXCPU),
              SYM(SIGXFSZ), SYM(SIGVTALRM), SYM(SIGPROF), SYM(SIGWINCH), SYM(SIGIO), SYM(SIGPWR),
              SYM(SIGSYS), {FIRST_REALTIME_SIGNAL, "SIGRTMIN"});

const char *signal_name(int signal)
{
    static char numbered[16];
    const char *name = constant_name(&signals, (uint32_t)signal);

    if (name)
        return name;
    if (signal > FIRST_REALTIME_SIGNAL && signal <= SIGNAL_COUNT)
        snprintf(numbered, sizeof(numbered), "SIGRT_%d", signal - FIRST_REALTIME_SIGNAL);
    else
        snprintf(numbered, sizeof(numbered), "%d", signal);
    return numbered;
}

static void describe_signal(struct call *call, const struct value *value)
{
    int signal = (int)value->bits;

    if (signal > 0 && signal <= SIGNAL_COUNT)
        emit_constant(&call->emitter, signal_name(signal), signal, BASE_SIGNED);
    else
        emit_signed(&call->emitter, signal);
}

const struct type type_signal = {describe_signal, 4};

static void describe_sigset(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    uint64_t set = *(const uint64_t *)value->bytes;

    /* A set of most signals is shown as those that it lacks. */
    if (__builtin_popcountll(set) >= SIGNAL_COUNT * 2 / 3 && !emitter->json) {
        emit_prefix(emitter, "~");
        set = ~set;
    }
    emit_open_set(emitter);
    for (; set; set &= set - 1) {
        int signal = __builtin_ctzll(set) + 1;

        emit_constant(emitter, signal_name(signal) + strlen("SIG"), signal, BASE_SIGNED);
    }
    emit_close(emitter);
}

const struct type type_sigset = OPAQUE_STRUCT(describe_sigset, uint64_t);

struct kernel_sigaction {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
};

static const struct constants handlers =
    CONSTANTS(NULL, {0, "SIG_DFL"}, {1, "SIG_IGN"}, {UINT64_MAX, "SIG_ERR"});
static const struct constants action_flags = CONSTANTS(
    "SA_???", SYM(SA_RESTORER), SYM(SA_ONSTACK), SYM(SA_RESTART), SYM(SA_INTERRUPT),
    SYM(SA_NODEFER), SYM(SA_RESETHAND), SYM(SA_SIGINFO), SYM(SA_NOCLDSTOP), SYM(SA_NOCLDWAIT));

static void describe_sigaction(struct call *call, const struct value *action)
{
    const struct kernel_sigaction *fields = action->bytes;

    emit_open_struct(&call->emitter);
    describe_fields(call, action);
    if (fields->flags & SA_RESTORER)
        describe_member(call, "sa_restorer", &type_address, fields->restorer);
    emit_close(&call->emitter);
}

static const struct type type_sigaction = CUSTOM_STRUCT(
    describe_sigaction, struct kernel_sigaction,
    NAMED_FIELD("sa_handler", struct kernel_sigaction, handler, LONG_ENUM(handlers)),
    NAMED_FIELD("sa_mask", struct kernel_sigaction, mask, &type_sigset),
    NAMED_FIELD("sa_flags", struct kernel_sigaction, flags, LONG_FLAGS(action_flags)));

static const struct constants mask_changes =
    CONSTANTS("SIG_???", SYM(SIG_BLOCK), SYM(SIG_UNBLOCK), SYM(SIG_SETMASK));

static void describe_restart(struct call *call)
{
    emit_wordf(&call->emitter, "<... resuming interrupted %s ...>",
               call->interrupted ?: "system call");
}

const struct syscall_row signal_rows[] = {
    {"kill", CLASS_SIGNAL | CLASS_PROCESS, {&type_pid, &type_signal}},
    {"tkill", CLASS_SIGNAL | CLASS_PROCESS, {&type_pid, &type_signal}},
    {"tgkill", CLASS_SIGNAL | CLASS_PROCESS, {&type_pid, &type_pid, &type_signal}},
    {"rt_sigaction",
     CLASS_SIGNAL,
     {&type_signal, IN(&type_sigaction), OUT(&type_sigaction), &type_unsigned}},
    {"rt_sigprocmask",
     CLASS_SIGNAL,
     {ENUM(mask_changes), IN(&type_sigset, .portable = true), OUT(&type_sigset, .portable = true),
      &type_unsigned}},
    {"rt_sigsuspend", CLASS_SIGNAL, {IN(&type_sigset, .portable = true), &type_unsigned}},
    {"pause", CLASS_SIGNAL},
    {"restart_syscall", .describe = describe_restart},
    {},
};
