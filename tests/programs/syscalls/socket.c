#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <linux/vm_sockets.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "cases.h"

#define NO_SOCKET 99

static void making(void)
{
    int pair[2];

    for (int family = 0; family < 48; family++)
        FAKE(-97, socketpair, family, SOCK_DGRAM, 0, pair);
    for (int kind = 0; kind < 12; kind++) {
        FAKE(3, socket, AF_UNIX, kind, 0);
        FAKE(3, socket, AF_UNIX, kind | SOCK_CLOEXEC | SOCK_NONBLOCK | 0x100, 0);
    }
    FAKE(3, socket, AF_UNIX, SOCK_STREAM | 0x100, 0);
    FAKE(3, socket, AF_UNIX, 0x100, 0);
    FAKE(3, socket, HIGH_BITS | -1U, -1, -1);
    for (int protocol = 0; protocol < 265; protocol++)
        FAKE(3, socket, protocol % 2 ? AF_INET : AF_INET6, SOCK_RAW, protocol);
    for (int protocol = 0; protocol < 24; protocol++)
        FAKE(3, socket, AF_NETLINK, SOCK_RAW, protocol);
    FAKE(3, socket, AF_PACKET, SOCK_RAW, htons(ETH_P_ALL));
    FAKE(3, socket, AF_PACKET, SOCK_RAW, htons(ETH_P_IPV6));
    FAKE(3, socket, AF_PACKET, SOCK_RAW, 0);
    FAKE(3, socket, AF_PACKET, SOCK_RAW, 0x12345678);
    CALL(socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair);
    CALL(socketpair, AF_UNIX, SOCK_STREAM, 0, BAD);
    FAKE(-95, socketpair, AF_INET, SOCK_STREAM, IPPROTO_TCP, pair);
    FAKE(0, socketpair, AF_UNIX, SOCK_STREAM, -1, AT_EDGE(pair[0]));
    for (int how = 0; how < 4; how++)
        CALL(shutdown, pair[0], how);
}

/* Each length at which another member comes into sight. */
static void with_every_length(const void *address, size_t size)
{
    for (size_t length = 0; length <= size; length++)
        FAKE(0, connect, NO_SOCKET, at_edge(address, length), length);
    FAKE(0, bind, NO_SOCKET, at_edge(address, size), size + 1);
}

static void unix_addresses(void)
{
    struct {
        struct sockaddr_un address;
        char excess[40];
    } big = {{AF_UNIX, "path"}};

    with_every_length(&big, 8);
    with_every_length(&(struct sockaddr_un){AF_UNIX, "\0a\0b"}, 8);
    memset(big.address.sun_path, 'x', sizeof(big.address.sun_path));
    memset(big.excess, 'y', sizeof(big.excess));
    FAKE(0, bind, NO_SOCKET, &big, sizeof(big.address));
    FAKE(0, bind, NO_SOCKET, &big, sizeof(big));
    big.address.sun_path[0] = 0;
    FAKE(0, bind, NO_SOCKET, &big, sizeof(big));
    FAKE(0, bind, NO_SOCKET, &big, -1);
    FAKE(0, bind, NO_SOCKET, NULL, 16);
    FAKE(0, bind, NO_SOCKET, BAD, 16);
}

static void other_addresses(void)
{
    struct sockaddr_in6 six = {AF_INET6, htons(443), htonl(7), IN6ADDR_LOOPBACK_INIT, 1};
    struct sockaddr_ll link = {AF_PACKET, htons(ETH_P_IP), 1, 772, PACKET_OUTGOING, 6, "abcdefg"};
    struct sockaddr_storage any;

    with_every_length(&(struct sockaddr_in){AF_INET, htons(80), {htonl(0x7f000102)}}, 16);
    with_every_length(&six, sizeof(six));
    inet_pton(AF_INET6, "fe80::1:2", &six.sin6_addr);
    FAKE(0, connect, NO_SOCKET, &six, sizeof(six));
    inet_pton(AF_INET6, "ff02::1", &six.sin6_addr);
    FAKE(0, connect, NO_SOCKET, &six, sizeof(six));
    six.sin6_scope_id = 4000000000;
    FAKE(0, connect, NO_SOCKET, &six, sizeof(six));
    with_every_length(&(struct sockaddr_nl){AF_NETLINK, 0, -5, 0x11}, 12);
    FAKE(0, bind, NO_SOCKET, (&(struct sockaddr_nl){AF_NETLINK}), 12);
    with_every_length(&link, sizeof(link));
    for (int i = 0; i < 10; i++) {
        link.sll_halen = link.sll_pkttype = link.sll_hatype = i;
        FAKE(0, bind, NO_SOCKET, &link, sizeof(link));
    }
    with_every_length(&(struct sockaddr_vm){AF_VSOCK, 0, 1024, VMADDR_CID_HOST}, 16);
    FAKE(0, bind, NO_SOCKET, (&(struct sockaddr_vm){AF_VSOCK, 1, -1U, 77, 3}), 16);
    patterned(&any, sizeof(any), 'a');
    any.ss_family = AF_UNSPEC;
    FAKE(0, connect, NO_SOCKET, &any, 16);
    any.ss_family = 999;
    FAKE(0, connect, NO_SOCKET, &any, sizeof(any));
}

static void connecting(void)
{
    struct sockaddr_un address = {AF_UNIX, "listener"}, found;
    int listener = (int)CALL(socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    int client = (int)CALL(socket, AF_UNIX, SOCK_STREAM, 0);
    int length = sizeof(found);

    CALL(bind, listener, &address, sizeof(address));
    CALL(listen, listener, -1);
    CALL(accept, listener, &found, &length);
    CALL(accept4, listener, NULL, NULL, 0x101);
    CALL(connect, client, &address, sizeof(address));
    CALL(accept4, listener, &found, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    CALL(getpeername, client, &found, &length);
    CALL(getpeername, client, &found, &length);
    length = 5;
    CALL(getsockname, listener, &found, &length);
    length = 0;
    CALL(getsockname, listener, &found, &length);
    CALL(getsockname, listener, &found, BAD);
    CALL(getsockname, listener, &found, NULL);
    CALL(getsockname, listener, BAD, &length);
    CALL(getsockname, listener, NULL, &length);
    FAKE(5, accept, listener, &address, &length);
    FAKE(5, accept, listener, NULL, &length);
    FAKE(5, accept, listener, BAD, &length);
    FAKE(5, accept4, listener, NULL, NULL, 0);
    length = -1;
    CALL(getsockname, listener, &found, &length);
}

void run_cases(void)
{
    making();
    unix_addresses();
    other_addresses();
    connecting();
}
