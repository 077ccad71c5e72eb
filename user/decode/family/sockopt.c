/* Socket options. A value that is a structure has a variant; the others are numbers or bytes. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "decode/families.h"
#include "decode/family/socket_types.h"

#define LENGTH_ARGUMENT 4

static const struct {
    uint32_t level;
    const struct constants *names;
} levels[] = {
    {SOL_SOCKET, &socket_options},   {SOL_IP, &ip_options},       {SOL_IPV6, &ipv6_options},
    {IPPROTO_TCP, &tcp_options},     {IPPROTO_UDP, &udp_options}, {SOL_PACKET, &packet_options},
    {SOL_NETLINK, &netlink_options}, {SOL_TLS, &tls_options},     {},
};

/* The options of SOL_SOCKET that are an int, however long their buffer is. */
static const struct constants int_options = CONSTANTS(
    NULL, SYM(SO_DEBUG), SYM(SO_REUSEADDR), SYM(SO_DONTROUTE), SYM(SO_BROADCAST), SYM(SO_SNDBUF),
    SYM(SO_RCVBUF), SYM(SO_KEEPALIVE), SYM(SO_OOBINLINE), SYM(SO_NO_CHECK), SYM(SO_PRIORITY),
    SYM(SO_BSDCOMPAT), SYM(SO_REUSEPORT), SYM(SO_PASSCRED), SYM(SO_RCVLOWAT), SYM(SO_SNDLOWAT),
    SYM(SO_DETACH_FILTER), SYM(SO_TIMESTAMP_OLD), SYM(SO_ACCEPTCONN), SYM(SO_SNDBUFFORCE),
    SYM(SO_RCVBUFFORCE), SYM(SO_PASSSEC), SYM(SO_TIMESTAMPNS_OLD), SYM(SO_MARK),
    SYM(SO_TIMESTAMPING_OLD), SYM(SO_RXQ_OVFL), SYM(SO_WIFI_STATUS), SYM(SO_PEEK_OFF),
    SYM(SO_NOFCS), SYM(SO_LOCK_FILTER), SYM(SO_SELECT_ERR_QUEUE), SYM(SO_BUSY_POLL),
    SYM(SO_INCOMING_CPU), SYM(SO_CNX_ADVICE), SYM(SO_INCOMING_NAPI_ID), SYM(SO_ZEROCOPY),
    SYM(SO_TIMESTAMP_NEW), SYM(SO_TIMESTAMPNS_NEW), SYM(SO_TIMESTAMPING_NEW),
    SYM(SO_DETACH_REUSEPORT_BPF), SYM(SO_PREFER_BUSY_POLL), SYM(SO_BUSY_POLL_BUDGET),
    SYM(SO_RESERVE_MEM), SYM(SO_RCVMARK));

/* strace has one question mark fewer here than in a control message. */
static void describe_level(struct call *call, const struct value *value)
{
    emit_enum(&call->emitter, &(struct constants){"SOL_??", socket_levels.entries}, value->bits);
}

static void describe_option_name(struct call *call, const struct value *value)
{
    for (size_t i = 0; levels[i].names; i++) {
        if (levels[i].level == (uint32_t)call->args[1]) {
            emit_enum(&call->emitter, levels[i].names, value->bits);
            return;
        }
    }
    emit_unsigned(&call->emitter, value->bits);
}

/* How many bytes of the value count. Returns false once it has shown the address instead. */
static bool begin_option(struct call *call, const struct value *pointer, uint32_t *size)
{
    int32_t room = (int32_t)call->args[LENGTH_ARGUMENT], length = room;

    if (!pointer_begin(call, pointer))
        return false;
    if (pointer_source(pointer) == CAPTURED_AT_EXIT &&
        !(length_at_argument(call, LENGTH_ARGUMENT, CAPTURED_AT_ENTRY, &room) &&
          length_at_argument(call, LENGTH_ARGUMENT, CAPTURED_AT_EXIT, &length))) {
        describe_unreadable(call, pointer->bits);
        return false;
    }
    *size = LESSER(room, length);
    return true;
}

static void describe_plain_option(struct call *call, const struct value *pointer)
{
    enum capture_source source = pointer_source(pointer);
    uint32_t level = call->args[1], size;
    bool is_int = level == SOL_NETLINK ||
                  (level == SOL_SOCKET && constant_name(&int_options, (uint32_t)call->args[2]));

    if (!begin_option(call, pointer, &size))
        return;
    if (size == sizeof(int) || (is_int && size > sizeof(int)))
        describe_as(
            call, POINTER(describe_pointer, pointer->type->direction, &type_int, .portable = true),
            pointer->bits);
    else if (!is_int)
        describe_bytes_at(call, source, pointer->bits, size);
    else if (source == CAPTURED_AT_EXIT)
        describe_as(call, BINARY(AT_EXIT, FIXED(size)), pointer->bits);
    else
        emit_address(&call->emitter, pointer->bits);
}

/* `detail` is the value's type. The kernel may return the start of a structure, but takes none. */
static void describe_typed_option(struct call *call, const struct value *pointer)
{
    const struct type *type = pointer->type->detail;
    enum capture_source source = pointer_source(pointer);
    bool may_be_short = source == CAPTURED_AT_EXIT && type->fields;
    uint32_t size;

    if (!begin_option(call, pointer, &size))
        return;
    size = LESSER(size, type->size);

    const void *bytes = call_memory(call, source, pointer->bits, size);
    if (bytes && (size == type->size || (may_be_short && size && size % sizeof(int) == 0)))
        describe_value(call, &(struct value){type, .bytes = bytes, .size = size, .source = source});
    else
        describe_unreadable(call, pointer->bits);
}

static void describe_ipv6_group(struct call *call, const struct value *value)
{
    const struct ipv6_mreq *request = value->bytes;

    emit_open_struct(&call->emitter);
    describe_ipv6_member(call, "ipv6mr_multiaddr", &request->ipv6mr_multiaddr);
    describe_member(call, "ipv6mr_interface", &type_interface_index, request->ipv6mr_interface);
    emit_close(&call->emitter);
}

static const struct type type_pending_error = {describe_inline_array, sizeof(int),
                                               .is_aggregate = true, .element = &type_errno};
static const struct type type_linger =
    STRUCT(struct linger, FIELD(struct linger, l_onoff, &type_int),
           FIELD(struct linger, l_linger, &type_int));
static const struct type type_ipv4_group =
    STRUCT(struct ip_mreq, FIELD(struct ip_mreq, imr_multiaddr, &type_ipv4_address),
           FIELD(struct ip_mreq, imr_interface, &type_ipv4_address));
static const struct type type_ipv6_group = OPAQUE_STRUCT(describe_ipv6_group, struct ipv6_mreq);

#define OPTION &type_fd, TYPE(describe_level, 4), TYPE(describe_option_name, 4)
#define VALUE(function, when, ...)                                                                 \
    POINTER(function, when, &type_byte, .portable = true, .count = __VA_ARGS__)
#define LENGTH INOUT(&type_int, .portable = true)
/* An int must be whole even if -s is less than its size. */
#define PLAIN_LIMIT 4096
#define TYPED_LIMIT 32

/* clang-format off */
#define SET(level, name, type) VARIANT_2(level, name, {OPTION, \
    VALUE(describe_typed_option, AT_ENTRY, INT_ARG(4), .limit = TYPED_LIMIT, .detail = &(type)), \
    &type_int})
#define GET(level, name, type) VARIANT_2(level, name, {OPTION, \
    VALUE(describe_typed_option, AT_EXIT, INT_AT_ARG(4), .limit = TYPED_LIMIT, .detail = &(type)), \
    LENGTH})
/* clang-format on */

static const struct syscall_variant settable[] = {
    SET(SOL_SOCKET, SO_LINGER, type_linger),
    SET(SOL_IP, IP_ADD_MEMBERSHIP, type_ipv4_group),
    SET(SOL_IP, IP_DROP_MEMBERSHIP, type_ipv4_group),
    SET(SOL_IPV6, IPV6_ADD_MEMBERSHIP, type_ipv6_group),
    SET(SOL_IPV6, IPV6_DROP_MEMBERSHIP, type_ipv6_group),
    SET(SOL_IPV6, IPV6_JOIN_ANYCAST, type_ipv6_group),
    SET(SOL_IPV6, IPV6_LEAVE_ANYCAST, type_ipv6_group),
    {},
};

static const struct syscall_variant gettable[] = {
    GET(SOL_SOCKET, SO_LINGER, type_linger),
    GET(SOL_SOCKET, SO_PEERCRED, type_credentials),
    GET(SOL_SOCKET, SO_ERROR, type_pending_error),
    {},
};

const struct syscall_row sockopt_rows[] = {
    {"setsockopt",
     CLASS_NETWORK,
     {OPTION, VALUE(describe_plain_option, AT_ENTRY, INT_ARG(4), .limit = PLAIN_LIMIT), &type_int},
     .selector = &(struct selector){1, 0, 2, VARIANT_TABLES(settable)}},
    {"getsockopt",
     CLASS_NETWORK,
     {OPTION, VALUE(describe_plain_option, AT_EXIT, INT_AT_ARG(4), .limit = PLAIN_LIMIT), LENGTH},
     .selector = &(struct selector){1, 0, 2, VARIANT_TABLES(gettable)}},
    {},
};
