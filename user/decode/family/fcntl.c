/* fcntl, with a variant for each command. */
#include <linux/fcntl.h>

#include "decode/families.h"
#include "decode/family/file_types.h"

static const struct constants descriptor_flags = CONSTANTS("FD_???", SYM(FD_CLOEXEC));

/* The number, then its flags by the type in `detail`. */
static void describe_flags_result(struct call *call, const struct value *value)
{
    const struct type *flags = value->type->detail;

    emit_hex(&call->emitter, value->bits);
    if (!value->bits && flags != &type_open_flags)
        return;
    result_open_note(call, " ");
    emit_word(&call->emitter, "flags");
    describe_as(call, flags, value->bits);
    emit_close(&call->emitter);
}

#define FLAGS_RESULT(flags) TYPE(describe_flags_result, .detail = (flags))

static const struct syscall_variant commands[] = {
    VARIANT(F_DUPFD, {&type_fd, &type_command, &type_signed}, &type_fd),
    VARIANT(F_DUPFD_CLOEXEC, {&type_fd, &type_command, &type_signed}, &type_fd),
    VARIANT(F_GETFD, {&type_fd, &type_command}, FLAGS_RESULT(FLAGS(descriptor_flags))),
    VARIANT(F_SETFD, {&type_fd, &type_command, FLAGS(descriptor_flags)}),
    VARIANT(F_GETFL, {&type_fd, &type_command}, FLAGS_RESULT(&type_open_flags)),
    VARIANT(F_SETFL, {&type_fd, &type_command, &type_open_flags}),
    {},
};

const struct syscall_row fcntl_rows[] = {
    {"fcntl",
     CLASS_DESC,
     {&type_fd, UNKNOWN_COMMAND("F_???"), &type_hex},
     .selector = &(struct selector){1, .tables = VARIANT_TABLES(commands)}},
    {},
};
