#include <errno.h>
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
    for (int size = 4; size <= 40; size += 4)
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
                                   {SOL_TLS, 1}};

    for (int i = 0; i < 20; i++)
        numbers[i] = 5000 + i;
    real_options((int)CALL(socket, AF_UNIX, SOCK_STREAM, 0));
    for (size_t i = 0; i < sizeof(plain) / sizeof(plain[0]); i++) {
        set_with_each_size(plain[i][0], plain[i][1]);
        get_with_each_size(plain[i][0], plain[i][1]);
    }
}
