/* What the files for sockets, messages, options and socket ioctls share. */
#pragma once

#include "decode/scalars.h"

#define SOCKET_ADDRESS_LIMIT 128

extern const struct constants address_families, ip_protocols, netlink_protocols;
extern const struct constants ethernet_protocols, hardware_types, socket_levels;
extern const struct constants socket_options, ip_options, ipv6_options, tcp_options, udp_options;
extern const struct constants packet_options, netlink_options, tls_options;

extern const struct type type_ipv4_address, type_interface_index, type_credentials;
/* A socket address within a structure. */
extern const struct type type_inline_socket_address;

/* An IPv6 address as a member. Its name is part of the value, so the caller gives no field. */
void describe_ipv6_member(struct call *call, const char *name, const void *address);
/* Shows the first `size` bytes at a pointer as a socket address. */
void describe_socket_address_at(struct call *call, enum capture_source source, uint64_t address,
                                int32_t size);
/* The length that an argument pointed to before or after the call, if that was captured. */
bool length_at_argument(const struct call *call, unsigned index, enum capture_source source,
                        int32_t *length);

describer describe_given_address, describe_returned_address, describe_address_length;

#define SOCKET_ADDRESS(function, when, ...)                                                        \
    POINTER(function, when, &type_byte, .limit = SOCKET_ADDRESS_LIMIT, .portable = true,           \
            .count = __VA_ARGS__)
/* Each of these is two arguments: an address, and its length at the given index. */
#define GIVEN_ADDRESS(length)                                                                      \
    SOCKET_ADDRESS(describe_given_address, AT_ENTRY, INT_ARG(length)), &type_int
#define RETURNED_ADDRESS(length)                                                                   \
    SOCKET_ADDRESS(describe_returned_address, AT_EXIT, INT_AT_ARG(length)),                        \
        POINTER(describe_address_length, AT_BOTH, &type_int, .portable = true,                     \
                .detail = &(const unsigned){(length)-1})

/* Shows as many bytes as 01:00:5e, or by the constant style all `size` of them in hexadecimal. */
void describe_link_address(struct call *call, const void *bytes, size_t length, size_t size);

/* Its type's direction is AT_ENTRY for an option that is set, and AT_EXIT for one that is read. */
describer describe_option_name;

/* The control messages of a message header. */
describer describe_control_messages;

/* Whether the probe found that the call's descriptor is one. */
bool is_netlink_socket(const struct call *call);
bool is_netlink_address(const struct call *call, enum capture_source source, uint64_t address);
/* Shows a buffer as netlink messages, as far as it was captured. */
void describe_netlink_at(struct call *call, enum capture_source source, uint64_t address,
                         uint64_t size);

/* A protocol that is less than zero, or has no names, gets only those that all of them share. */
void emit_netlink_type(struct emitter *emitter, int protocol, uint16_t type);
const struct constants *netlink_flags(int protocol, uint16_t type);
