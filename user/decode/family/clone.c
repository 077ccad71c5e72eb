/* The arguments of clone and clone3. */
#include <linux/sched.h>

#include "decode/family/process_types.h"
#include "decode/family/signal_types.h"

#define MAX_PID_NAMESPACE_DEPTH 32

#define CLONE_FLAGS                                                                                \
    SYM(CLONE_VM), SYM(CLONE_FS), SYM(CLONE_FILES), SYM(CLONE_SIGHAND), SYM(CLONE_PIDFD),          \
        SYM(CLONE_PTRACE), SYM(CLONE_VFORK), SYM(CLONE_PARENT), SYM(CLONE_THREAD),                 \
        SYM(CLONE_NEWNS), SYM(CLONE_SYSVSEM), SYM(CLONE_SETTLS), SYM(CLONE_PARENT_SETTID),         \
        SYM(CLONE_CHILD_CLEARTID), SYM(CLONE_UNTRACED), SYM(CLONE_CHILD_SETTID),                   \
        SYM(CLONE_NEWCGROUP), SYM(CLONE_NEWUTS), SYM(CLONE_NEWIPC), SYM(CLONE_NEWUSER),            \
        SYM(CLONE_NEWPID), SYM(CLONE_NEWNET), SYM(CLONE_IO)

static const struct constants clone_flags = CONSTANTS("CLONE_???", CLONE_FLAGS);
static const struct constants clone3_flags = CONSTANTS(
    "CLONE_???", CLONE_FLAGS, SYM(CLONE_NEWTIME), SYM(CLONE_CLEAR_SIGHAND), SYM(CLONE_INTO_CGROUP));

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

static const struct type type_new_pidfd = {describe_pointer, .element = &type_fd,
                                           .direction = AT_EXIT, .portable = true};
static const struct type type_new_tid = {describe_pointer, .element = &type_pid,
                                         .direction = AT_EXIT, .portable = true};
static const struct type type_chosen_tids = {describe_array, .element = &type_pid,
                                             .count = MEMBER(struct clone_args, set_tid_size),
                                             .limit = LIMIT_ARRAY, .portable = true};

static const struct type type_clone_args = CUSTOM_STRUCT(
    describe_nothing, struct clone_args, FIELD(struct clone_args, pidfd, &type_new_pidfd),
    FIELD(struct clone_args, parent_tid, &type_new_tid),
    FIELD(struct clone_args, set_tid, &type_chosen_tids),
    FIELD(struct clone_args, cgroup, &type_fd));

static void describe_chosen_tids(struct call *call, const struct clone_args *args)
{
    struct value tids = {&type_chosen_tids, args->set_tid};

    emit_field(&call->emitter, "set_tid");
    if (args->set_tid && args->set_tid_size && args->set_tid_size <= MAX_PID_NAMESPACE_DEPTH)
        describe_elements_at(call, &tids, CAPTURED_AT_ENTRY, args->set_tid_size);
    else
        emit_address(&call->emitter, args->set_tid);
    describe_member(call, "set_tid_size", &type_u64, args->set_tid_size);
}

static void describe_request(struct call *call, const struct clone_args *args, uint64_t size)
{
    emit_open_struct(&call->emitter);
    describe_member(call, "flags", TYPE(describe_flags, 8, .constants = &clone3_flags),
                    args->flags);
    if (args->flags & CLONE_PIDFD)
        describe_member(call, "pidfd", &type_address, args->pidfd);
    if (args->flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID))
        describe_member(call, "child_tid", &type_address, args->child_tid);
    if (args->flags & CLONE_PARENT_SETTID)
        describe_member(call, "parent_tid", &type_address, args->parent_tid);
    describe_member(call, "exit_signal",
                    args->exit_signal <= SIGNAL_COUNT ? &type_signal : &type_u64,
                    args->exit_signal);
    describe_member(call, "stack", &type_address, args->stack);
    describe_member(call, "stack_size", &type_hex64, args->stack_size);
    if (args->flags & CLONE_SETTLS)
        describe_member(call, "tls", &type_address, args->tls);
    if (args->set_tid || args->set_tid_size)
        describe_chosen_tids(call, args);
    if (size > offsetof(struct clone_args, cgroup) &&
        (args->cgroup || args->flags & CLONE_INTO_CGROUP))
        describe_member(call, "cgroup", args->cgroup <= INT32_MAX ? &type_fd : &type_u64,
                        args->cgroup);
    /* The members of a newer kernel are not copied. */
    if (size > sizeof(*args))
        emit_cut(&call->emitter);
    emit_close(&call->emitter);
}

static void describe_reply(struct call *call, const struct clone_args *args)
{
    emit_changed(&call->emitter);
    emit_open_struct(&call->emitter);
    if (args->flags & CLONE_PIDFD)
        describe_member(call, "pidfd", &type_new_pidfd, args->pidfd);
    if (args->flags & CLONE_PARENT_SETTID)
        describe_member(call, "parent_tid", &type_new_tid, args->parent_tid);
    emit_close(&call->emitter);
}

static void describe_clone3(struct call *call, const struct value *pointer)
{
    struct clone_args args = {};
    uint64_t size = call->args[1];
    size_t known = LESSER(size, sizeof(args));
    const void *bytes = call_memory(call, CAPTURED_AT_ENTRY, pointer->bits, known);

    if (size < CLONE_ARGS_SIZE_VER0) {
        describe_address(call, pointer);
    } else if (pointer_begin(call, pointer)) {
        if (bytes)
            describe_request(call, memcpy(&args, bytes, known), size);
        else
            describe_unreadable(call, pointer->bits);
    }
    call_split(call);
    if (!call->failed && args.flags & (CLONE_PIDFD | CLONE_PARENT_SETTID))
        describe_reply(call, &args);
}

const struct type type_clone3_arguments = {describe_clone3, .element = &type_clone_args,
                                           .direction = AT_ENTRY, .portable = true};

void describe_clone(struct call *call)
{
    uint64_t flags = call->args[0];
    unsigned tls = strcmp(call->row->args[3]->label, "tls") == 0 ? 3 : 4;

    describe_argument(call, 1);
    describe_argument(call, 0);
    call_split(call);
    if (flags & (CLONE_PARENT_SETTID | CLONE_PIDFD))
        describe_argument(call, 2);
    if (flags & CLONE_SETTLS)
        describe_argument(call, tls);
    if (flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID))
        describe_argument(call, tls == 3 ? 4 : 3);
}
