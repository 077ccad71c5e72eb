/* i386 calls that x86-64 lacks, or that take other arguments there. */
#include "decode/families.h"
#include "decode/scalars.h"

/* An offset in two registers, the low half first; `detail` gives the argument with the high half.
 */
static void describe_split_offset(struct call *call, const struct value *low)
{
    emit_signed(&call->emitter,
                (int64_t)(call->args[*(const int *)low->type->detail] << 32 | low->bits));
}

#define SPLIT_OFFSET(high_argument)                                                                \
    TYPE(describe_split_offset, .detail = &(int){high_argument}), &type_unused

const struct syscall_row compat_rows[] = {
    {"pread64", CLASS_DESC, {&type_fd, BYTES(AT_EXIT, RESULT), &type_unsigned, SPLIT_OFFSET(4)}},
    {"pwrite64", CLASS_DESC, {&type_fd, BYTES(AT_ENTRY, ARG(2)), &type_unsigned, SPLIT_OFFSET(4)}},
    {},
};
