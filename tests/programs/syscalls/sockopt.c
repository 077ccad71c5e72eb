#include <errno.h>
#include <linux/can/raw.h>
#include <linux/if_packet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "cases.h"

#define NO_SOCKET 99

static int numbers[20];

static void set_with_each_size(int level, int name)
{
    for (int size = 0; size <= 40; size += 4)
        FAKE(0, setsockopt, NO_SOCKET, level, name, numbers, size);
    FAKE(0, setsockopt, NO_SOCKET, level, name, numbers, 2);
    FAKE(0, setsockopt, NO_SOCKET, level, name, BAD, 20);
}

static void get_with_each_size(int level, int name)
{
    for (int size = 0; size <= 40; size += 4)
        FAKE(0, getsockopt, NO_SOCKET, level, name, numbers, &size);
    FAKE(0, getsockopt, NO_SOCKET, level, name, BAD, &(int){20});
}

static void real_options(int fd)
{
    int value[4], length = sizeof(value);

    CALL(setsockopt, fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, 4);
    CALL(getsockopt, fd, SOL_SOCKET, SO_REUSEADDR, value, &length);
    CALL(getsockopt, fd, SOL_SOCKET, SO_ERROR, value, &length);
    CALL(getsockopt, fd, SOL_SOCKET, SO_REUSEADDR, value, &(int){2});
    CALL(getsockopt, fd, SOL_SOCKET, SO_REUSEADDR, value, BAD);
    CALL(getsockopt, fd, SOL_SOCKET, 999, value, &length);
    CALL(setsockopt, fd, 999, 999, NULL, 0);
    FAKE(0, getsockopt, fd, SOL_SOCKET, SO_ERROR, &(int){ECONNREFUSED}, &length);
}

static void multicast_groups(void)
{
    struct group_req request = {1, {AF_INET}};
    struct packet_mreq link = {1, PACKET_MR_MULTICAST, 0, "\1\0\x5e-addr"};

    for (; link.mr_alen <= 9; link.mr_alen += 3)
        FAKE(0, setsockopt, NO_SOCKET, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &link, sizeof(link));
    FAKE(0, setsockopt, NO_SOCKET, SOL_PACKET, PACKET_DROP_MEMBERSHIP, &link, sizeof(link));
    FAKE(0, setsockopt, NO_SOCKET, SOL_PACKET, PACKET_DROP_MEMBERSHIP, &link, sizeof(link) + 1);
    for (int level = SOL_IP; level <= SOL_IPV6; level += SOL_IPV6) {
        FAKE(0, setsockopt, NO_SOCKET, level, MCAST_JOIN_GROUP, &request, sizeof(request));
        FAKE(0, setsockopt, NO_SOCKET, level, MCAST_JOIN_GROUP, &request, sizeof(request) - 1);
        FAKE(0, setsockopt, NO_SOCKET, level, MCAST_LEAVE_GROUP, &request, sizeof(request) + 1);
        FAKE(0, setsockopt, NO_SOCKET, level, MCAST_LEAVE_GROUP, BAD, sizeof(request));
        request.gr_group.ss_family = AF_INET6;
    }
}

static void every_name(void)
{
    static const int levels[] = {SOL_SOCKET,   SOL_IP,     SOL_IPV6,    IPPROTO_TCP, IPPROTO_UDP,
                                 IPPROTO_SCTP, SOL_PACKET, SOL_NETLINK, SOL_TLS,     SOL_RAW,
                                 SOL_XDP,      SOL_ALG,    SOL_CAN_RAW, AF_VSOCK};

    for (size_t i = 0; i < sizeof(levels) / sizeof(levels[0]); i++) {
        for (int name = 0; name < 140; name++) {
            CALL(setsockopt, NO_SOCKET, levels[i], name, NULL, 0);
            CALL(getsockopt, NO_SOCKET, levels[i], name, NULL, NULL);
        }
    }
}

void run_cases(void)
{
    static const int plain[][2] = {{SOL_SOCKET, SO_SNDBUF},
                                   {SOL_SOCKET, SO_RCVTIMEO},
                                   {SOL_SOCKET, SO_LINGER},
                                   {SOL_SOCKET, SO_PEERCRED},
                                   {SOL_IP, IP_TOS},
                                   {SOL_IP, IP_ADD_MEMBERSHIP},
                                   {SOL_IP, IP_DROP_MEMBERSHIP},
                                   {SOL_IPV6, IPV6_V6ONLY},
                                   {SOL_IPV6, IPV6_ADD_MEMBERSHIP},
                                   {SOL_IPV6, IPV6_DROP_MEMBERSHIP},
                                   {SOL_IPV6, IPV6_JOIN_ANYCAST},
                                   {SOL_IPV6, IPV6_LEAVE_ANYCAST},
                                   {IPPROTO_TCP, 1},
                                   {IPPROTO_UDP, 1},
                                   {SOL_NETLINK, 1},
                                   {SOL_PACKET, 8},
                                   {SOL_PACKET, PACKET_RX_RING},
                                   {SOL_PACKET, PACKET_TX_RING},
                                   {SOL_PACKET, PACKET_STATISTICS},
                                   {SOL_NETLINK, 9},
                                   {SOL_SOCKET, SO_TXREHASH},
                                   {SOL_TLS, 1}};

    for (int i = 0; i < 20; i++)
        numbers[i] = 5000 + i;
    multicast_groups();
    every_name();
    real_options((int)CALL(socket, AF_UNIX, SOCK_STREAM, 0));
    for (size_t i = 0; i < sizeof(plain) / sizeof(plain[0]); i++) {
        set_with_each_size(plain[i][0], plain[i][1]);
        get_with_each_size(plain[i][0], plain[i][1]);
    }
}
