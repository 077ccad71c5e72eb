/* The headers of netlink messages. Their payloads depend on the socket's protocol, and stay bytes.
 */
#include <sys/socket.h>

#include <linux/netlink.h>

#include "base/cursor.h"
#include "decode/errors.h"
#include "decode/family/socket_types.h"

#define COMMON_FLAGS                                                                               \
    SYM(NLM_F_REQUEST), SYM(NLM_F_MULTI), SYM(NLM_F_ACK), SYM(NLM_F_ECHO), SYM(NLM_F_DUMP_INTR),   \
        SYM(NLM_F_DUMP_FILTERED)

static const struct constants message_kinds =
    CONSTANTS("NLMSG_???", SYM(NLMSG_NOOP), SYM(NLMSG_ERROR), SYM(NLMSG_DONE), SYM(NLMSG_OVERRUN));
static const struct constants common_flags = CONSTANTS("NLM_F_???", COMMON_FLAGS);
static const struct constants error_flags =
    CONSTANTS("NLM_F_???", COMMON_FLAGS, SYM(NLM_F_CAPPED), SYM(NLM_F_ACK_TLVS));

bool is_netlink_address(const struct call *call, enum capture_source source, uint64_t address)
{
    const sa_family_t *family = call_memory(call, source, address, sizeof(*family));

    return family && *family == AF_NETLINK;
}

/* `size` is how much there was, of which the cursor has what was captured. */
static void describe_payload(struct call *call, struct cursor bytes, uint64_t size)
{
    size_t shown = LESSER(LESSER(bytes.left, size), call->style.string_limit);

    emit_binary(&call->emitter, bytes.at, shown, shown < size);
}

static void describe_header(struct call *call, const struct nlmsghdr *header)
{
    emit_open_struct(&call->emitter);
    describe_member(call, "nlmsg_len", &type_uint, header->nlmsg_len);
    describe_member(call, "nlmsg_type", ENUM(message_kinds), header->nlmsg_type);
    emit_field(&call->emitter, "nlmsg_flags");
    emit_flags(&call->emitter, header->nlmsg_type == NLMSG_ERROR ? &error_flags : &common_flags,
               header->nlmsg_flags);
    describe_member(call, "nlmsg_seq", &type_uint, header->nlmsg_seq);
    describe_member(call, "nlmsg_pid", &type_int, header->nlmsg_pid);
    emit_close(&call->emitter);
}

static void describe_message(struct call *call, struct cursor bytes, uint64_t size, bool is_quoted);

static void describe_error(struct call *call, struct cursor bytes, uint64_t size, bool is_capped)
{
    int64_t error = cursor_signed(&bytes, sizeof(int32_t));
    const char *name = error < 0 && error > INT32_MIN ? error_name((int)-error) : NULL;

    emit_open_struct(&call->emitter);
    emit_field(&call->emitter, "error");
    emit_open_names(&call->emitter);
    if (name)
        emit_wordf(&call->emitter, "-%s", name);
    emit_close_names(&call->emitter, error, BASE_SIGNED);
    emit_field(&call->emitter, "msg");
    describe_message(call, bytes, is_capped ? NLMSG_HDRLEN : size - sizeof(int32_t), true);
    emit_close(&call->emitter);
}

/* The request that an error quotes is never taken for an error itself, which bounds the depth. */
static void describe_message(struct call *call, struct cursor bytes, uint64_t size, bool is_quoted)
{
    struct nlmsghdr header;

    cursor_read(&bytes, &header, sizeof(header));
    size = LESSER(size, header.nlmsg_len);
    if (size <= sizeof(header)) {
        describe_header(call, &header);
        return;
    }
    size -= sizeof(header);
    emit_open_list(&call->emitter);
    describe_header(call, &header);
    if (header.nlmsg_type == NLMSG_ERROR && !is_quoted &&
        LESSER(size, bytes.left) >= sizeof(struct nlmsgerr))
        describe_error(call, bytes, size, header.nlmsg_flags & NLM_F_CAPPED);
    else if (header.nlmsg_type == NLMSG_DONE && size == sizeof(int32_t) && bytes.left >= size)
        emit_signed(&call->emitter, cursor_signed(&bytes, size));
    else
        describe_payload(call, bytes, size);
    emit_close(&call->emitter);
}

/* How far the next message is, or 0 if this is the last. */
static uint64_t distance_to_next(struct cursor bytes, uint64_t size)
{
    uint64_t length = cursor_u32(&bytes);

    return length >= NLMSG_HDRLEN && NLMSG_ALIGN(length) < size ? NLMSG_ALIGN(length) : 0;
}

void describe_netlink_at(struct call *call, enum capture_source source, uint64_t address,
                         uint64_t size)
{
    const struct capture *capture = call_capture(call, source, address);

    if (!capture || capture->length < LESSER(size, NLMSG_HDRLEN)) {
        describe_bytes_at(call, source, address, size);
        return;
    }

    struct cursor bytes = cursor_over(capture->bytes, LESSER(capture->length, size));
    bool is_list = size >= NLMSG_HDRLEN && distance_to_next(bytes, size);

    if (is_list)
        emit_open_list(&call->emitter);
    for (uint64_t step = 1; step; size -= step) {
        if (bytes.left < NLMSG_HDRLEN) {
            if (bytes.left < size)
                emit_cut(&call->emitter);
            else
                describe_payload(call, bytes, size);
            break;
        }
        describe_message(call, bytes, size, false);
        step = distance_to_next(bytes, size);
        cursor_take(&bytes, step);
    }
    if (is_list)
        emit_close(&call->emitter);
}
