/* Reading directories, and the working directory. */
#include "base/cursor.h"
#include "decode/families.h"
#include "decode/scalars.h"

#define RECORD_LENGTH_OFFSET 16

static void describe_entries(struct call *call, const struct value *pointer)
{
    if (!pointer_begin(call, pointer))
        return;

    const void *bytes = call_memory(call, CAPTURED_AT_EXIT, pointer->bits, call->result);
    struct cursor entries = cursor_over(bytes, bytes ? call->result : 0);
    unsigned count = 0;

    if (!bytes && call->result) {
        describe_unreadable(call, pointer->bits);
        return;
    }
    for (; entries.left; count++) {
        struct cursor entry = entries;

        cursor_take(&entry, RECORD_LENGTH_OFFSET);
        cursor_take(&entries, cursor_u16(&entry) ?: UINT64_MAX);
    }
    emit_address(&call->emitter, pointer->bits);
    emit_comment(&call->emitter, "%u entries", count);
}

const struct syscall_row directory_rows[] = {
    {"getdents64",
     CLASS_DESC,
     {&type_fd,
      POINTER(describe_entries, AT_EXIT, &type_byte, .count = RESULT, .limit = LIMIT_ALL,
              .portable = true),
      &type_uint}},
    {"getcwd", CLASS_FILE, {STRING(AT_EXIT, .limit = PATH_LIMIT), &type_unsigned}},
    {"chdir", CLASS_FILE, {&type_path}},
    {"fchdir", CLASS_DESC, {&type_fd}},
    {},
};
