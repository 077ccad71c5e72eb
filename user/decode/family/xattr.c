/* Extended attributes. */
#include "decode/families.h"
#include "decode/scalars.h"

/* A value that is text often includes its terminator, which is not shown. */
static void describe_attribute(struct call *call, const struct value *pointer)
{
    if (!pointer_begin(call, pointer))
        return;

    enum capture_source source = pointer_source(pointer);
    uint64_t size = pointer_count(call, pointer, source);
    const char *bytes = call_memory(call, source, pointer->bits, size);

    describe_bytes_at(call, source, pointer->bits,
                      bytes && size && !bytes[size - 1] ? size - 1 : size);
}

#define VALUE_OUT                                                                                  \
    POINTER(describe_attribute, AT_EXIT, &type_byte, .count = RESULT, .capacity = ARG(3),          \
            .portable = true)

const struct syscall_row xattr_rows[] = {
    {"getxattr", CLASS_FILE, {&type_path, &type_string, VALUE_OUT, &type_unsigned}},
    {"lgetxattr", CLASS_FILE, {&type_path, &type_string, VALUE_OUT, &type_unsigned}},
    {"fgetxattr", CLASS_DESC, {&type_fd, &type_string, VALUE_OUT, &type_unsigned}},
    {},
};
