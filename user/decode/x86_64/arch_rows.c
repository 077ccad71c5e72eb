/* Calls that only x86-64 has, or whose arguments it orders in its own way. */
#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/ucontext.h>

#include "decode/families.h"
#include "decode/family/process_types.h"
#include "decode/family/signal_types.h"

static const struct syscall_variant arch_prctl_options[] = {
    VARIANT(ARCH_SET_GS, {&type_command, &type_hex}),
    VARIANT(ARCH_SET_FS, {&type_command, &type_hex}),
    VARIANT(ARCH_GET_FS, {&type_command, OUT(&type_address)}),
    VARIANT(ARCH_GET_GS, {&type_command, OUT(&type_address)}),
    {},
};

static void describe_clone(struct call *call)
{
    uint64_t flags = call->args[0];

    describe_argument(call, 1);
    describe_argument(call, 0);
    call_split(call);
    if (flags & (CLONE_PARENT_SETTID | CLONE_PIDFD))
        describe_argument(call, 2);
    if (flags & CLONE_SETTLS)
        describe_argument(call, 4);
    if (flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID))
        describe_argument(call, 3);
}

/* rt_sigreturn takes no argument: it restores the mask from the signal frame on the stack. */
static const struct type type_frame_mask = {describe_pointer, .element = &type_sigset,
                                            .label = "mask",
                                            .stack_offset = offsetof(ucontext_t, uc_sigmask)};

static void describe_sigreturn(struct call *call)
{
    const struct capture *mask = call_capture_from(call, CAPTURED_AT_ENTRY);

    if (!mask)
        return;
    emit_open_struct(&call->emitter);
    describe_as(call, &type_frame_mask, mask->address);
    emit_close(&call->emitter);
}

const struct syscall_row arch_rows[] = {
    {"arch_prctl",
     0,
     {UNKNOWN_COMMAND("ARCH_???"), &type_hex},
     .selector = &(struct selector){0, .tables = VARIANT_TABLES(arch_prctl_options)}},
    {"clone",
     CLASS_PROCESS,
     {&type_clone_flags, TYPE(describe_address, .label = "child_stack"),
      OUT(&type_pid, .label = "parent_tid"), TYPE(describe_address, .label = "child_tidptr"),
      TYPE(describe_address, .label = "tls")},
     .describe = describe_clone},
    {"rt_sigreturn", CLASS_SIGNAL, {&type_frame_mask}, .describe = describe_sigreturn},
    {},
};
