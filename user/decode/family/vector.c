/* Vectored I/O and splicing. */
#include "decode/families.h"
#include "decode/family/vector_types.h"

static void describe_iovec(struct call *call, const struct value *value)
{
    const struct iovec *piece = value->bytes;
    uint64_t size = LESSER(piece->iov_len, call->bytes_left);

    call->bytes_left -= call->bytes_left == UINT64_MAX ? 0 : size;
    emit_open_struct(&call->emitter);
    emit_field(&call->emitter, "iov_base");
    describe_bytes_at(call, value->source, (uintptr_t)piece->iov_base, size);
    describe_member(call, "iov_len", &type_u64, piece->iov_len);
    emit_close(&call->emitter);
}

const struct type type_iovec =
    CUSTOM_STRUCT(describe_iovec, struct iovec,
                  FIELD(struct iovec, iov_base, BYTES(INHERITED, MEMBER(struct iovec, iov_len))));
const struct type type_iovec_address =
    STRUCT(struct iovec, FIELD(struct iovec, iov_base, &type_address),
           FIELD(struct iovec, iov_len, &type_unsigned));

void describe_iovecs_holding(struct call *call, const struct value *pointer, uint64_t total)
{
    call->bytes_left = total;
    describe_array(call, pointer);
    call->bytes_left = UINT64_MAX;
}

void describe_iovecs(struct call *call, const struct value *pointer)
{
    describe_iovecs_holding(call, pointer,
                            pointer_source(pointer) == CAPTURED_AT_EXIT ? (uint64_t)call->result
                                                                        : UINT64_MAX);
}

const struct syscall_row vector_rows[] = {
    {},
};
