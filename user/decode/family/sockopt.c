/* Socket options. A value that is a structure has a variant; the others are numbers or bytes. */
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "decode/families.h"
#include "decode/family/filter_types.h"
#include "decode/family/socket_types.h"

#define LENGTH_ARGUMENT 4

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
    if (!size && source == CAPTURED_AT_EXIT) {
        emit_address(&call->emitter, pointer->bits);
        return;
    }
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

static const struct type type_group =
    STRUCT(struct group_req, FIELD(struct group_req, gr_interface, &type_interface_index),
           FIELD(struct group_req, gr_group, &type_inline_socket_address));

static const struct constants membership_kinds =
    CONSTANTS("PACKET_MR_???", SYM(PACKET_MR_MULTICAST), SYM(PACKET_MR_PROMISC),
              SYM(PACKET_MR_ALLMULTI), SYM(PACKET_MR_UNICAST));

static void describe_group_address(struct call *call, const struct value *value)
{
    const struct packet_mreq *request = value->holder->bytes;
    size_t length = LESSER(request->mr_alen, sizeof(request->mr_address));

    describe_link_address(call, request->mr_address, length, length);
}

static const struct type type_packet_group = STRUCT(
    struct packet_mreq, FIELD(struct packet_mreq, mr_ifindex, &type_interface_index),
    FIELD(struct packet_mreq, mr_type, ENUM(membership_kinds)),
    FIELD(struct packet_mreq, mr_alen, &type_unsigned),
    FIELD(struct packet_mreq, mr_address, TYPE(describe_group_address, .is_aggregate = true)));
static const struct type type_packet_ring =
    STRUCT(struct tpacket_req, FIELD(struct tpacket_req, tp_block_size, &type_unsigned),
           FIELD(struct tpacket_req, tp_block_nr, &type_unsigned),
           FIELD(struct tpacket_req, tp_frame_size, &type_unsigned),
           FIELD(struct tpacket_req, tp_frame_nr, &type_unsigned));
static const struct type type_packet_counts =
    STRUCT(struct tpacket_stats_v3, FIELD(struct tpacket_stats_v3, tp_packets, &type_unsigned),
           FIELD(struct tpacket_stats_v3, tp_drops, &type_unsigned),
           FIELD(struct tpacket_stats_v3, tp_freeze_q_cnt, &type_unsigned));

static const struct constants rehash_modes =
    CONSTANTS("SOCK_TXREHASH_???", {0, "SOCK_TXREHASH_DISABLED"}, {1, "SOCK_TXREHASH_ENABLED"},
              {255, "SOCK_TXREHASH_DEFAULT"});
static const struct type type_rehash_mode = {describe_inline_array, sizeof(int),
                                             .is_aggregate = true,
                                             .element = DECIMAL_ENUM(rehash_modes)};

/* Another size means another structure, as with the versions of a packet ring. */
static void describe_exact_option(struct call *call, const struct value *pointer)
{
    if ((uint32_t)call->args[LENGTH_ARGUMENT] == pointer->type->element->size)
        describe_pointer(call, pointer);
    else
        describe_address(call, pointer);
}

/* The length of this one option counts instructions. */
static void describe_attached_filter(struct call *call, const struct value *pointer)
{
    uint32_t count;

    if (!begin_option(call, pointer, &count))
        return;
    if (call->style.verbose && count)
        describe_elements_at(call, pointer, CAPTURED_AT_EXIT, count);
    else
        describe_address(call, pointer);
}

static void describe_netlink_groups(struct call *call, const struct value *pointer)
{
    uint32_t size;

    if (!begin_option(call, pointer, &size))
        return;
    if (size)
        describe_elements_at(call, pointer, CAPTURED_AT_EXIT, size / sizeof(uint32_t));
    else
        describe_address(call, pointer);
}

#define OPTION(when)                                                                               \
    &type_fd, TYPE(describe_level, 4), TYPE(describe_option_name, 4, .direction = (when))
#define VALUE(function, when, ...)                                                                 \
    POINTER(function, when, &type_byte, .portable = true, .count = __VA_ARGS__)
#define LENGTH INOUT(&type_int, .portable = true)
/* An int must be whole even if -s is less than its size. */
#define PLAIN_LIMIT 4096
#define TYPED_LIMIT sizeof(struct group_req)

/* clang-format off */
#define SET(level, name, type) VARIANT_2(level, name, {OPTION(AT_ENTRY), \
    VALUE(describe_typed_option, AT_ENTRY, INT_ARG(4), .limit = TYPED_LIMIT, .detail = &(type)), \
    &type_int})
#define GET(level, name, type) VARIANT_2(level, name, {OPTION(AT_EXIT), \
    VALUE(describe_typed_option, AT_EXIT, INT_AT_ARG(4), .limit = TYPED_LIMIT, .detail = &(type)), \
    LENGTH})
/* A 32-bit caller's struct group_req has no padding. */
#define SET_GROUP(level, name) VARIANT_2(level, name, {OPTION(AT_ENTRY), \
    POINTER(describe_typed_option, AT_ENTRY, &type_byte, .count = INT_ARG(4), \
            .limit = TYPED_LIMIT, .detail = &type_group), &type_int})
#define SET_EXACT(level, name, ...) VARIANT_2(level, name, {OPTION(AT_ENTRY), \
    POINTER(describe_exact_option, AT_ENTRY, __VA_ARGS__), &type_int})
/* clang-format on */

static const struct syscall_variant settable[] = {
    SET(SOL_SOCKET, SO_LINGER, type_linger),
    SET(SOL_SOCKET, SO_TXREHASH, type_rehash_mode),
    SET_EXACT(SOL_SOCKET, SO_ATTACH_FILTER, &type_socket_program),
    SET_EXACT(SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &type_socket_program),
    SET_EXACT(SOL_PACKET, PACKET_ADD_MEMBERSHIP, &type_packet_group, .portable = true),
    SET_EXACT(SOL_PACKET, PACKET_DROP_MEMBERSHIP, &type_packet_group, .portable = true),
    SET_EXACT(SOL_PACKET, PACKET_RX_RING, &type_packet_ring, .portable = true),
    SET_EXACT(SOL_PACKET, PACKET_TX_RING, &type_packet_ring, .portable = true),
    SET_GROUP(SOL_IP, MCAST_JOIN_GROUP),
    SET_GROUP(SOL_IP, MCAST_LEAVE_GROUP),
    SET_GROUP(SOL_IPV6, MCAST_JOIN_GROUP),
    SET_GROUP(SOL_IPV6, MCAST_LEAVE_GROUP),
    SET(SOL_IP, IP_ADD_MEMBERSHIP, type_ipv4_group),
    SET(SOL_IP, IP_DROP_MEMBERSHIP, type_ipv4_group),
    SET(SOL_IPV6, IPV6_ADD_MEMBERSHIP, type_ipv6_group),
    SET(SOL_IPV6, IPV6_DROP_MEMBERSHIP, type_ipv6_group),
    SET(SOL_IPV6, IPV6_JOIN_ANYCAST, type_ipv6_group),
    SET(SOL_IPV6, IPV6_LEAVE_ANYCAST, type_ipv6_group),
    {},
};

static const struct syscall_variant gettable[] = {
    VARIANT_2(SOL_SOCKET, SO_GET_FILTER,
              {OPTION(AT_EXIT),
               POINTER(describe_attached_filter, AT_EXIT, &type_socket_instruction,
                       .count = INT_AT_ARG(4), .limit = BPF_MAXINSNS, .only_verbose = true,
                       .portable = true),
               LENGTH}),
    VARIANT_2(
        SOL_NETLINK, NETLINK_LIST_MEMBERSHIPS,
        {OPTION(AT_EXIT),
         POINTER(describe_netlink_groups, AT_EXIT, &type_uint,
                 .count = {QUANTITY_POINTEE, LENGTH_ARGUMENT, 4, .shift = 2}, .portable = true),
         LENGTH}),
    GET(SOL_PACKET, PACKET_STATISTICS, type_packet_counts),
    GET(SOL_SOCKET, SO_TXREHASH, type_rehash_mode),
    GET(SOL_SOCKET, SO_LINGER, type_linger),
    GET(SOL_SOCKET, SO_PEERCRED, type_credentials),
    GET(SOL_SOCKET, SO_ERROR, type_pending_error),
    {},
};

const struct syscall_row sockopt_rows[] = {
    {"setsockopt",
     CLASS_NETWORK,
     {OPTION(AT_ENTRY), VALUE(describe_plain_option, AT_ENTRY, INT_ARG(4), .limit = PLAIN_LIMIT),
      &type_int},
     .selector = &(struct selector){1, 0, 2, VARIANT_TABLES(settable)}},
    {"getsockopt",
     CLASS_NETWORK,
     {OPTION(AT_EXIT), VALUE(describe_plain_option, AT_EXIT, INT_AT_ARG(4), .limit = PLAIN_LIMIT),
      LENGTH},
     .selector = &(struct selector){1, 0, 2, VARIANT_TABLES(gettable)}},
    {},
};
