/* The control messages that go with a message. */
#include <inttypes.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <time.h>

#include <linux/errqueue.h>

#include "base/cursor.h"
#include "decode/family/socket_types.h"
#include "decode/family/time_types.h"

#define SECURITY_LABEL 3 /* the kernel's SCM_SECURITY */

const struct type type_credentials =
    STRUCT(struct ucred, FIELD(struct ucred, pid, &type_pid), FIELD(struct ucred, uid, &type_uid),
           FIELD(struct ucred, gid, &type_uid));

static const struct type type_packet_info =
    STRUCT(struct in_pktinfo, FIELD(struct in_pktinfo, ipi_ifindex, &type_interface_index),
           FIELD(struct in_pktinfo, ipi_spec_dst, &type_ipv4_address),
           FIELD(struct in_pktinfo, ipi_addr, &type_ipv4_address));

struct queued_error {
    struct sock_extended_err error;
    struct sockaddr_in offender;
};

#define ERROR_FIELD(member) NAMED_FIELD(#member, struct queued_error, error.member, &type_unsigned)

static const struct type type_queued_error =
    STRUCT(struct queued_error, ERROR_FIELD(ee_errno), ERROR_FIELD(ee_origin), ERROR_FIELD(ee_type),
           ERROR_FIELD(ee_code), ERROR_FIELD(ee_info), ERROR_FIELD(ee_data),
           FIELD(struct queued_error, offender, &type_inline_socket_address));

static void describe_label(struct call *call, const struct value *value)
{
    emit_string(&call->emitter, value->bytes, value->size, false);
}

static void describe_list(struct call *call, const struct value *value)
{
    const struct type *element = value->type->element;
    size_t count = value->size / element->size;
    size_t shown = call->style.verbose ? count : LESSER(count, call->style.string_limit);

    emit_open_list(&call->emitter);
    for (size_t i = 0; i < shown; i++) {
        struct value item = value_in_memory(element, (const char *)value->bytes + i * element->size,
                                            element->size, NULL, value->source);

        describe_value(call, &item);
    }
    if (shown < count)
        emit_cut(&call->emitter);
    emit_close(&call->emitter);
}

#define LIST_OF(type) TYPE(describe_list, .is_aggregate = true, .element = (type))

static const struct type type_label = {describe_label, .is_aggregate = true};
static const struct type type_octet = {describe_hex, 1};
static const struct type type_three_times = {describe_inline_array, 3 * sizeof(struct timespec),
                                             .is_aggregate = true, .element = &type_timespec};

struct control_kind {
    int level;
    struct constant name;
    const struct type *data; /* one with a size takes just so many bytes */
    uint32_t least;          /* for one that takes them all */
    bool marks_short_data;
};

static const struct control_kind kinds[] = {
    {SOL_SOCKET, SYM(SCM_RIGHTS), LIST_OF(&type_fd), 4},
    {SOL_SOCKET, SYM(SCM_CREDENTIALS), &type_credentials},
    {SOL_SOCKET, {SECURITY_LABEL, "SCM_SECURITY"}, &type_label, 1},
    {SOL_SOCKET, SYM(SO_TIMESTAMP_OLD), &type_timeval, 0, true},
    {SOL_SOCKET, SYM(SO_TIMESTAMP_NEW), &type_timeval, 0, true},
    {SOL_SOCKET, SYM(SO_TIMESTAMPNS_OLD), &type_timespec, 0, true},
    {SOL_SOCKET, SYM(SO_TIMESTAMPNS_NEW), &type_timespec, 0, true},
    {SOL_SOCKET, SYM(SO_TIMESTAMPING_OLD), &type_three_times, 0, true},
    {SOL_SOCKET, SYM(SO_TIMESTAMPING_NEW), &type_three_times, 0, true},
    {SOL_SOCKET, SYM(SO_WIFI_STATUS)},
    {SOL_SOCKET, SYM(SCM_TIMESTAMPING_OPT_STATS)},
    {SOL_SOCKET, SYM(SCM_TIMESTAMPING_PKTINFO)},
    {SOL_SOCKET, SYM(SO_TXTIME)},
    {SOL_IP, SYM(IP_TOS), LIST_OF(&type_octet), 1},
    {SOL_IP, SYM(IP_TTL), LIST_OF(&type_uint), 4},
    {SOL_IP, {SECURITY_LABEL, "SCM_SECURITY"}, &type_label, 1},
    {SOL_IP, SYM(IP_RECVOPTS), LIST_OF(&type_octet), 1},
    {SOL_IP, SYM(IP_RETOPTS), LIST_OF(&type_octet), 1},
    {SOL_IP, SYM(IP_PKTINFO), &type_packet_info},
    {SOL_IP, SYM(IP_RECVERR), &type_queued_error},
    {SOL_IP, SYM(IP_ORIGDSTADDR), &type_inline_socket_address, sizeof(struct sockaddr_in)},
    {SOL_IP, SYM(IP_CHECKSUM), LIST_OF(&type_uint), 4},
    {},
};

static void describe_data(struct call *call, const struct control_kind *kind, struct cursor data)
{
    bool is_whole = data.left >= (kind->least ?: kind->data->size);

    if (!is_whole && !(kind->marks_short_data && data.left))
        return;
    emit_field(&call->emitter, "cmsg_data");
    if (is_whole)
        describe_value(call, &(struct value){kind->data, .bytes = data.at,
                                             .size = kind->least ? data.left : kind->data->size});
    else
        emit_word(&call->emitter, "???");
}

static void describe_one(struct call *call, const struct cmsghdr *header, struct cursor data)
{
    const struct control_kind *kind = kinds;
    uint32_t type = header->cmsg_type;

    while (kind->name.name && (kind->level != header->cmsg_level || kind->name.value != type))
        kind++;
    emit_open_struct(&call->emitter);
    describe_member(call, "cmsg_len", &type_u64, header->cmsg_len);
    describe_member(call, "cmsg_level", ENUM(socket_levels), header->cmsg_level);
    emit_field(&call->emitter, "cmsg_type");
    if (kind->name.name)
        emit_constant(&call->emitter, kind->name.name, type, BASE_HEX);
    else if (header->cmsg_level == SOL_SOCKET)
        describe_as(call, UNKNOWN_COMMAND("SCM_???"), type);
    else if (header->cmsg_level == SOL_IP)
        describe_as(call, UNKNOWN_COMMAND("IP_???"), type);
    else
        emit_hex(&call->emitter, type);
    if (kind->data)
        describe_data(call, kind, data);
    emit_close(&call->emitter);
}

void describe_control_messages(struct call *call, const struct value *pointer)
{
    enum capture_source source = pointer_source(pointer);
    uint64_t size = pointer_count(call, pointer, source);
    size_t captured = LESSER(size, pointer_limit(pointer->type, &call->style));
    struct cursor rest = cursor_over(call_memory(call, source, pointer->bits, captured), captured);
    struct cmsghdr header;

    if (!rest.at || size < sizeof(header)) {
        describe_unreadable(call, pointer->bits);
        return;
    }
    emit_open_list(&call->emitter);
    while (rest.left >= sizeof(header)) {
        struct cursor body = rest;

        cursor_read(&body, &header, sizeof(header));

        size_t length = LESSER(header.cmsg_len, rest.left);
        describe_one(call, &header,
                     cursor_slice(&body, length < sizeof(header) ? 0 : length - sizeof(header)));
        if (length < sizeof(header)) {
            cursor_take(&rest, sizeof(header));
            break;
        }
        cursor_take(&rest, LESSER(CMSG_ALIGN(length), rest.left));
    }
    if (rest.left || captured < size) {
        emit_cut(&call->emitter);
        emit_comment(&call->emitter, "%#" PRIx64, pointer->bits + captured - rest.left);
    }
    emit_close(&call->emitter);
}
