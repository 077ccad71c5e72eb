/* Socket addresses, and the numbers in network order within them. */
#include <arpa/inet.h>
#include <sys/un.h>

#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <linux/vm_sockets.h>

#include "decode/family/socket_types.h"

#define LOOPBACK_INDEX 1

union socket_address {
    sa_family_t family;
    struct sockaddr_un local;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_nl netlink;
    struct sockaddr_ll link;
    struct sockaddr_vm vsock;
    char bytes[SOCKET_ADDRESS_LIMIT];
};

/* Shows the bytes if the style wants them, and returns whether it wants only their meaning. */
static bool begin_network_order(struct call *call, const void *bytes, size_t size)
{
    if (call->emitter.style.constants == CONSTANTS_BY_NAME)
        return true;
    emit_binary(&call->emitter, bytes, size, false);
    return false;
}

static bool wants_comments(const struct call *call)
{
    return call->emitter.style.constants == CONSTANTS_VERBOSE;
}

static void describe_big_endian(struct call *call, const char *name, const void *bytes, size_t size,
                                uint32_t number)
{
    const char *function = size == sizeof(uint16_t) ? "htons" : "htonl";

    emit_field(&call->emitter, name);
    if (call->emitter.json)
        emit_unsigned(&call->emitter, number);
    else if (begin_network_order(call, bytes, size))
        emit_wordf(&call->emitter, "%s(%u)", function, number);
    else if (wants_comments(call))
        emit_comment(&call->emitter, "%s(%u)", function, number);
}

static void emit_inet_addr(struct emitter *emitter, const char *text)
{
    emit_open_function(emitter, "inet_addr");
    emit_string(emitter, text, strlen(text), false);
    emit_close(emitter);
}

static void describe_ipv4_address(struct call *call, const struct value *value)
{
    uint32_t address = value->bits;
    char text[INET_ADDRSTRLEN];

    inet_ntop(AF_INET, &address, text, sizeof(text));
    if (call->emitter.json) {
        emit_word(&call->emitter, text);
    } else if (begin_network_order(call, &address, sizeof(address))) {
        emit_inet_addr(&call->emitter, text);
    } else if (wants_comments(call)) {
        emit_open_comment(&call->emitter);
        emit_inet_addr(&call->emitter, text);
        emit_close_comment(&call->emitter);
    }
}

const struct type type_ipv4_address = {describe_ipv4_address, 4};

static void open_inet_pton(struct emitter *emitter, const char *text)
{
    emit_open_function(emitter, "inet_pton");
    emit_word(emitter, "AF_INET6");
    emit_string(emitter, text, strlen(text), false);
}

void describe_ipv6_member(struct call *call, const char *name, const void *address)
{
    struct emitter *emitter = &call->emitter;
    char text[INET6_ADDRSTRLEN];

    inet_ntop(AF_INET6, address, text, sizeof(text));
    if (emitter->json) {
        emit_field(emitter, name);
        emit_word(emitter, text);
    } else if (emitter->style.constants == CONSTANTS_BY_NAME) {
        open_inet_pton(emitter, text);
        emit_wordf(emitter, "&%s", name);
        emit_close(emitter);
    } else {
        emit_field(emitter, name);
        emit_binary(emitter, address, sizeof(struct in6_addr), false);
        if (wants_comments(call)) {
            emit_open_comment(emitter);
            open_inet_pton(emitter, text);
            emit_close(emitter);
            emit_close_comment(emitter);
        }
    }
}

/* Only the loopback has the same index in every namespace, and wherever a trace is replayed. */
static void describe_interface_index(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;

    if (value->bits != LOOPBACK_INDEX || emitter->json) {
        emit_unsigned(emitter, value->bits);
        return;
    }
    emit_open_names(emitter);
    emit_open_function(emitter, "if_nametoindex");
    emit_string(emitter, "lo", 2, false);
    emit_close(emitter);
    emit_close_names(emitter, LOOPBACK_INDEX, BASE_SIGNED);
}

const struct type type_interface_index = {describe_interface_index, 4};

static void describe_local(struct call *call, const struct sockaddr_un *address, size_t size)
{
    const char *path = address->sun_path;

    size = LESSER(size, sizeof(*address)) - offsetof(struct sockaddr_un, sun_path);
    emit_field(&call->emitter, path[0] || !call->emitter.json ? "sun_path" : "abstract_name");
    if (path[0]) {
        emit_string(&call->emitter, path, strnlen(path, size), false);
    } else {
        emit_prefix(&call->emitter, "@");
        emit_string(&call->emitter, path + 1, size - 1, false);
    }
}

static void describe_ipv6(struct call *call, const struct sockaddr_in6 *address, size_t size)
{
    bool is_scoped =
        IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr) || IN6_IS_ADDR_MC_LINKLOCAL(&address->sin6_addr);

    describe_big_endian(call, "sin6_port", &address->sin6_port, 2, ntohs(address->sin6_port));
    describe_big_endian(call, "sin6_flowinfo", &address->sin6_flowinfo, 4,
                        ntohl(address->sin6_flowinfo));
    describe_ipv6_member(call, "sin6_addr", &address->sin6_addr);
    if (size > offsetof(struct sockaddr_in6, sin6_scope_id))
        describe_member(call, "sin6_scope_id", is_scoped ? &type_interface_index : &type_uint,
                        address->sin6_scope_id);
}

static const struct constants packet_kinds =
    CONSTANTS("PACKET_???", SYM(PACKET_HOST), SYM(PACKET_BROADCAST), SYM(PACKET_MULTICAST),
              SYM(PACKET_OTHERHOST), SYM(PACKET_OUTGOING), SYM(PACKET_LOOPBACK), SYM(PACKET_USER),
              SYM(PACKET_KERNEL));

static void describe_link(struct call *call, const union socket_address *address, size_t size)
{
    struct emitter *emitter = &call->emitter;
    const struct sockaddr_ll *link = &address->link;
    const size_t start = offsetof(struct sockaddr_ll, sll_addr);
    const char *protocol = constant_name(&ethernet_protocols, ntohs(link->sll_protocol));

    emit_field(emitter, "sll_protocol");
    if (begin_network_order(call, &link->sll_protocol, sizeof(link->sll_protocol))) {
        emit_open_function(emitter, "htons");
        emit_enum(emitter, &ethernet_protocols, ntohs(link->sll_protocol));
        emit_close(emitter);
    } else if (wants_comments(call) && protocol) {
        emit_comment(emitter, "htons(%s)", protocol);
    }
    describe_member(call, "sll_ifindex", &type_interface_index, link->sll_ifindex);
    describe_member(call, "sll_hatype", ENUM(hardware_types), link->sll_hatype);
    describe_member(call, "sll_pkttype", ENUM(packet_kinds), link->sll_pkttype);
    describe_member(call, "sll_halen", &type_uint, link->sll_halen);
    if (!link->sll_halen)
        return;
    emit_field(emitter, "sll_addr");
    emit_open_list(emitter);
    for (size_t i = start; i < LESSER(size, start + link->sll_halen); i++)
        emit_wordf(emitter, "%#02x", (unsigned char)address->bytes[i]);
    if (size < start + link->sll_halen)
        emit_cut(emitter);
    emit_close(emitter);
}

static const struct constants vsock_contexts =
    CONSTANTS(NULL, SYM(VMADDR_CID_ANY), SYM(VMADDR_CID_HYPERVISOR), SYM(VMADDR_CID_LOCAL),
              SYM(VMADDR_CID_HOST));
static const struct constants vsock_ports = CONSTANTS(NULL, SYM(VMADDR_PORT_ANY));
static const struct constants vsock_flags = CONSTANTS("VMADDR_FLAG_???", SYM(VMADDR_FLAG_TO_HOST));
static const struct type type_vsock =
    STRUCT(struct sockaddr_vm, FIELD(struct sockaddr_vm, svm_reserved1, &type_hex, ONLY_IF_SET),
           FIELD(struct sockaddr_vm, svm_cid, ENUM(vsock_contexts)),
           FIELD(struct sockaddr_vm, svm_port, ENUM(vsock_ports)),
           FIELD(struct sockaddr_vm, svm_flags, FLAGS(vsock_flags)));

static void describe_after_family(struct call *call, const union socket_address *address,
                                  size_t size)
{
    sa_family_t family = address->family;

    if (family == AF_UNIX) {
        describe_local(call, &address->local, size);
    } else if (family == AF_INET && size >= sizeof(address->ipv4)) {
        describe_big_endian(call, "sin_port", &address->ipv4.sin_port, 2,
                            ntohs(address->ipv4.sin_port));
        describe_member(call, "sin_addr", &type_ipv4_address, address->ipv4.sin_addr.s_addr);
    } else if (family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
        describe_ipv6(call, &address->ipv6, size);
    } else if (family == AF_NETLINK && size >= sizeof(address->netlink)) {
        describe_member(call, "nl_pid", &type_int, address->netlink.nl_pid);
        emit_field(&call->emitter, "nl_groups");
        emit_wordf(&call->emitter, "%#08x", address->netlink.nl_groups);
    } else if (family == AF_PACKET && size >= sizeof(address->link)) {
        describe_link(call, address, size);
    } else if (family == AF_VSOCK && size >= sizeof(address->vsock)) {
        describe_fields(call, &(struct value){&type_vsock, .bytes = address, .size = size});
    } else {
        emit_field(&call->emitter, "sa_data");
        emit_string(&call->emitter, address->bytes + sizeof(family), size - sizeof(family), false);
    }
}

static void describe_socket_address(struct call *call, const void *bytes, size_t size)
{
    union socket_address address = {.bytes = ""};

    size = LESSER(size, sizeof(address));
    memcpy(&address, bytes, size);
    emit_open_struct(&call->emitter);
    describe_member(call, "sa_family", ENUM(address_families), address.family);
    if (size > sizeof(address.family))
        describe_after_family(call, &address, size);
    emit_close(&call->emitter);
}

static void describe_inline_socket_address(struct call *call, const struct value *value)
{
    describe_socket_address(call, value->bytes, value->size);
}

const struct type type_inline_socket_address = {describe_inline_socket_address,
                                                sizeof(struct sockaddr), .is_aggregate = true};

void describe_socket_address_at(struct call *call, enum capture_source source, uint64_t address,
                                int32_t size)
{
    size_t shown = LESSER((size_t)size, SOCKET_ADDRESS_LIMIT);
    const void *bytes = call_memory(call, source, address, shown);

    if (!address || size < (int32_t)sizeof(sa_family_t) || call->style.shallow)
        emit_address(&call->emitter, address);
    else if (bytes)
        describe_socket_address(call, bytes, shown);
    else
        describe_unreadable(call, address);
}

void describe_given_address(struct call *call, const struct value *pointer)
{
    describe_socket_address_at(call, CAPTURED_AT_ENTRY, pointer->bits,
                               (int32_t)pointer_count(call, pointer, CAPTURED_AT_ENTRY));
}

bool length_at_argument(const struct call *call, unsigned index, enum capture_source source,
                        int32_t *length)
{
    const void *bytes = call_memory(call, source, call->args[index], sizeof(*length));

    if (bytes)
        memcpy(length, bytes, sizeof(*length));
    return bytes;
}

void describe_returned_address(struct call *call, const struct value *pointer)
{
    unsigned index = pointer->type->count.argument;
    int32_t room, length = 0;

    if (!pointer->bits || !length_at_argument(call, index, CAPTURED_AT_ENTRY, &room)) {
        emit_address(&call->emitter, pointer->bits);
    } else if (pointer_begin(call, pointer)) {
        length_at_argument(call, index, CAPTURED_AT_EXIT, &length);
        describe_socket_address_at(call, CAPTURED_AT_EXIT, pointer->bits, LESSER(room, length));
    }
}

/* `detail` is the index of the address, without which the kernel ignores the length. */
void describe_address_length(struct call *call, const struct value *pointer)
{
    if (call->args[*(const unsigned *)pointer->type->detail])
        describe_pointer(call, pointer);
    else
        emit_address(&call->emitter, pointer->bits);
}
