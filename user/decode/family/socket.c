/* Making and connecting sockets. */
#include <sys/socket.h>
#include <sys/un.h>

#include "decode/families.h"
#include "decode/scalars.h"

#define SOCKET_KIND_MASK 0xf

static const struct constants families =
    CONSTANTS("AF_???", SYM(AF_UNSPEC), SYM(AF_UNIX), SYM(AF_INET), SYM(AF_INET6), SYM(AF_NETLINK),
              SYM(AF_PACKET));
static const struct constants socket_types =
    CONSTANTS("SOCK_???", SYM_IN(SOCKET_KIND_MASK, SOCK_STREAM),
              SYM_IN(SOCKET_KIND_MASK, SOCK_DGRAM), SYM_IN(SOCKET_KIND_MASK, SOCK_RAW),
              SYM_IN(SOCKET_KIND_MASK, SOCK_SEQPACKET), SYM(SOCK_CLOEXEC), SYM(SOCK_NONBLOCK));

static void describe_socket_address(struct call *call, const struct value *pointer)
{
    if (!pointer_begin(call, pointer))
        return;

    size_t size =
        LESSER(pointer_count(call, pointer, CAPTURED_AT_ENTRY), sizeof(struct sockaddr_storage));
    const struct sockaddr *address = call_memory(call, CAPTURED_AT_ENTRY, pointer->bits, size);
    if (!address || size < sizeof(address->sa_family)) {
        describe_unreadable(call, pointer->bits);
        return;
    }

    const char *data = (const char *)address + sizeof(address->sa_family);
    bool is_path = address->sa_family == AF_UNIX;

    size -= sizeof(address->sa_family);
    emit_open_struct(&call->emitter);
    describe_member(call, "sa_family", ENUM(families), address->sa_family);
    emit_field(&call->emitter, is_path ? "sun_path" : "sa_data");
    emit_string(&call->emitter, data, is_path ? strnlen(data, size) : size, false);
    emit_close(&call->emitter);
}

const struct syscall_row socket_rows[] = {
    {"socket", CLASS_NETWORK, {ENUM(families), FLAGS(socket_types), &type_uint}, &type_fd},
    {"connect",
     CLASS_NETWORK,
     {&type_fd,
      POINTER(describe_socket_address, AT_ENTRY, &type_byte, .count = INT_ARG(2),
              .limit = sizeof(struct sockaddr_storage), .portable = true),
      &type_int}},
    {},
};
