/* Starting, ending, waiting for and naming processes. */
#include <linux/sched.h>
#include <sys/wait.h>

#include "decode/families.h"
#include "decode/family/process_types.h"
#include "decode/family/resource_types.h"
#include "decode/family/signal_types.h"

static const struct constants clone_flags =
    CONSTANTS("CLONE_???", SYM(CLONE_VM), SYM(CLONE_FS), SYM(CLONE_FILES), SYM(CLONE_SIGHAND),
              SYM(CLONE_PIDFD), SYM(CLONE_PTRACE), SYM(CLONE_VFORK), SYM(CLONE_PARENT),
              SYM(CLONE_THREAD), SYM(CLONE_NEWNS), SYM(CLONE_SYSVSEM), SYM(CLONE_SETTLS),
              SYM(CLONE_PARENT_SETTID), SYM(CLONE_CHILD_CLEARTID), SYM(CLONE_UNTRACED),
              SYM(CLONE_CHILD_SETTID), SYM(CLONE_NEWCGROUP), SYM(CLONE_NEWUTS), SYM(CLONE_NEWIPC),
              SYM(CLONE_NEWUSER), SYM(CLONE_NEWPID), SYM(CLONE_NEWNET), SYM(CLONE_IO));

static void describe_clone_flags(struct call *call, const struct value *value)
{
    uint64_t flags = value->bits & ~(uint64_t)CSIGNAL;
    uint64_t signal = value->bits & CSIGNAL;

    emit_open_phrase(&call->emitter, "|");
    if (flags)
        emit_flags(&call->emitter, &clone_flags, flags);
    if (signal || !flags)
        describe_as(call, &type_signal, signal);
    emit_close(&call->emitter);
}

const struct type type_clone_flags = {describe_clone_flags, .label = "flags"};

static const struct constants wait_options =
    CONSTANTS("W???", SYM(WNOHANG), SYM(WEXITED), SYM(WSTOPPED), SYM(WCONTINUED), SYM(WNOWAIT),
              SYM(__WCLONE), SYM(__WALL), SYM(__WNOTHREAD));

static void describe_wait_status(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    int status = (int)value->bits;

    emit_open_phrase(emitter, "");
    if (WIFSTOPPED(status)) {
        emit_word(emitter, "{WIFSTOPPED(s) && WSTOPSIG(s) == ");
        emit_word(emitter, signal_name(WSTOPSIG(status)));
    } else if (WIFSIGNALED(status)) {
        emit_word(emitter, "{WIFSIGNALED(s) && WTERMSIG(s) == ");
        emit_word(emitter, signal_name(WTERMSIG(status)));
        emit_word(emitter, WCOREDUMP(status) ? " && WCOREDUMP(s)" : "");
    } else if (WIFEXITED(status)) {
        emit_wordf(emitter, "{WIFEXITED(s) && WEXITSTATUS(s) == %d", WEXITSTATUS(status));
    } else {
        emit_word(emitter, "{WIFCONTINUED(s)");
    }
    emit_word(emitter, "}");
    emit_close(emitter);
}

/* With WNOHANG and no child ready, the kernel writes nothing. */
static void describe_if_child_found(struct call *call, const struct value *pointer)
{
    call_split_after_separator(call);
    if (call->result)
        describe_pointer(call, pointer);
    else
        describe_address(call, pointer);
}

#define IF_CHILD_FOUND(to) POINTER(describe_if_child_found, AT_EXIT, to)

const struct syscall_row process_rows[] = {
    {"fork", CLASS_PROCESS},
    {"vfork", CLASS_PROCESS},
    {"exit", CLASS_PROCESS, {&type_int}},
    {"exit_group", CLASS_PROCESS, {&type_int}},
    {"wait4",
     CLASS_PROCESS,
     {&type_pid, IF_CHILD_FOUND(TYPE(describe_wait_status, 4)), FLAGS(wait_options),
      IF_CHILD_FOUND(&type_rusage)}},
    {"getpid", CLASS_PURE},
    {"getppid", CLASS_PURE},
    {"gettid", CLASS_PURE},
    {"getpgrp", CLASS_PURE},
    {"getpgid", 0, {&type_pid}},
    {"setpgid", 0, {&type_pid, &type_pid}},
    {"getsid", 0, {&type_pid}},
    {"setsid"},
    {"set_tid_address", 0, {&type_hex}},
    {"rseq", 0, {&type_hex, &type_hex, &type_hex, &type_hex}},
    {},
};
