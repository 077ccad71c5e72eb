/* Extended attributes. */
#include <linux/limits.h>
#include <linux/xattr.h>

#include "decode/families.h"
#include "decode/scalars.h"

/* A value that is text often includes its terminator, so only hexadecimal shows a last zero. */
static void describe_attribute(struct call *call, const struct value *pointer)
{
    if (!pointer_begin(call, pointer))
        return;

    enum capture_source source = pointer_source(pointer);
    uint64_t size = pointer_count(call, pointer, source);
    uint64_t shown = LESSER(size, call->style.string_limit);
    const char *bytes = call_memory(call, source, pointer->bits, shown);
    bool only_measured = source == CAPTURED_AT_EXIT && !size && call->result;

    if (size > XATTR_SIZE_MAX || only_measured)
        describe_address(call, pointer);
    else if (bytes && size && shown == size && !bytes[size - 1] &&
             call->emitter.style.hex == HEX_NEVER)
        emit_string(&call->emitter, bytes, size - 1, false);
    else
        describe_bytes_at(call, source, pointer->bits, size);
}

/* With a size of 0, the call only measures the list. */
static void describe_names(struct call *call, const struct value *pointer)
{
    call_split_after_separator(call);
    if (call->args[2])
        describe_bytes(call, pointer);
    else
        describe_address(call, pointer);
}

static const struct constants set_flags =
    CONSTANTS("XATTR_???", SYM(XATTR_CREATE), SYM(XATTR_REPLACE));

#define VALUE(when, ...)                                                                           \
    POINTER(describe_attribute, when, &type_byte, .portable = true, .count = __VA_ARGS__)
#define SET_ARGUMENTS &type_string, VALUE(AT_ENTRY, ARG(3)), &type_unsigned, FLAGS(set_flags)
#define GET_ARGUMENTS &type_string, VALUE(AT_EXIT, RESULT, .capacity = ARG(3)), &type_unsigned
#define LIST_ARGUMENTS                                                                             \
    POINTER(describe_names, AT_EXIT, &type_byte, .count = RESULT, .capacity = ARG(2),              \
            .portable = true),                                                                     \
        &type_unsigned

const struct syscall_row xattr_rows[] = {
    {"setxattr", CLASS_FILE, {&type_path, SET_ARGUMENTS}},
    {"lsetxattr", CLASS_FILE, {&type_path, SET_ARGUMENTS}},
    {"fsetxattr", CLASS_DESC, {&type_fd, SET_ARGUMENTS}},
    {"getxattr", CLASS_FILE, {&type_path, GET_ARGUMENTS}},
    {"lgetxattr", CLASS_FILE, {&type_path, GET_ARGUMENTS}},
    {"fgetxattr", CLASS_DESC, {&type_fd, GET_ARGUMENTS}},
    {"listxattr", CLASS_FILE, {&type_path, LIST_ARGUMENTS}},
    {"llistxattr", CLASS_FILE, {&type_path, LIST_ARGUMENTS}},
    {"flistxattr", CLASS_DESC, {&type_fd, LIST_ARGUMENTS}},
    {"removexattr", CLASS_FILE, {&type_path, &type_string}},
    {"lremovexattr", CLASS_FILE, {&type_path, &type_string}},
    {"fremovexattr", CLASS_DESC, {&type_fd, &type_string}},
    {},
};
