/* Opening, duplicating and closing descriptors. */
#include <linux/fcntl.h>

#include "decode/families.h"
#include "decode/family/file_types.h"

/* The kernel's values, which for O_LARGEFILE is not the C library's. */
const struct constants open_flags =
    CONSTANTS("O_???", SYM(O_CREAT), SYM(O_EXCL), SYM(O_NOCTTY), SYM(O_TRUNC), SYM(O_APPEND),
              SYM(O_NONBLOCK), SYM(O_SYNC), SYM(O_DSYNC), SYM(__O_SYNC), SYM(O_DIRECT),
              SYM(O_LARGEFILE), SYM(O_NOFOLLOW), SYM(O_NOATIME), SYM(O_CLOEXEC), SYM(O_PATH),
              SYM(O_TMPFILE), SYM(__O_TMPFILE), SYM(O_DIRECTORY), SYM(FASYNC));

static const struct constants access_modes =
    CONSTANTS(NULL, SYM(O_RDONLY), SYM(O_WRONLY), SYM(O_RDWR), SYM(O_ACCMODE));

static void describe_open_flags(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;

    emit_open_names(emitter);
    emit_word(emitter, constant_name(&access_modes, value->bits & O_ACCMODE));

    uint64_t rest = emit_flag_names(emitter, &open_flags, value->bits & ~(uint64_t)O_ACCMODE);
    if (rest)
        emit_hex(emitter, rest);
    emit_close_names(emitter, value->bits, BASE_HEX);
}

const struct type type_open_flags = {describe_open_flags, 4};

/* The mode counts only if the flags, in the argument that `detail` gives, can create a file. */
static void describe_creation_mode(struct call *call, const struct value *value)
{
    if (call->args[*(const int *)value->type->detail] & (O_CREAT | __O_TMPFILE))
        describe_as(call, &type_permissions, value->bits);
}

#define CREATION_MODE(flags_argument) TYPE(describe_creation_mode, .detail = &(int){flags_argument})
#define DESCRIPTOR_PAIR ARRAY_OF(AT_EXIT, &type_fd, FIXED(2), .limit = 2, .portable = true)

const struct syscall_row open_rows[] = {
    {"open", CLASS_FILE | CLASS_DESC, {&type_path, &type_open_flags, CREATION_MODE(1)}, &type_fd},
    {"openat",
     CLASS_FILE | CLASS_DESC,
     {&type_dirfd, &type_path, &type_open_flags, CREATION_MODE(2)},
     &type_fd},
    {"creat", CLASS_FILE | CLASS_DESC, {&type_path, &type_permissions}, &type_fd},
    {"close", CLASS_DESC, {&type_fd}},
    {"dup", CLASS_DESC, {&type_fd}, &type_fd},
    {"dup2", CLASS_DESC, {&type_fd, &type_fd}, &type_fd},
    {"dup3", CLASS_DESC, {&type_fd, &type_fd, FLAGS(open_flags)}, &type_fd},
    {"pipe", CLASS_DESC, {DESCRIPTOR_PAIR}},
    {"pipe2", CLASS_DESC, {DESCRIPTOR_PAIR, FLAGS(open_flags)}},
    {},
};
