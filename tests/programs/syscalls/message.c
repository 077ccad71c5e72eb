#include <arpa/inet.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "cases.h"

#define NO_SOCKET 99

static struct sockaddr_un receiver_name = {AF_UNIX, "receiver"};
static char buffer[100];

static void plain_buffers(int sender, int receiver)
{
    struct sockaddr_un from;
    int length = sizeof(from);

    for (int i = 0; i < 4; i++)
        CALL(sendto, sender, "a datagram", 10, MSG_NOSIGNAL, &receiver_name, sizeof(receiver_name));
    CALL(recvfrom, receiver, buffer, sizeof(buffer), MSG_PEEK, NULL, NULL);
    CALL(recvfrom, receiver, buffer, sizeof(buffer), 0, &from, &length);
    length = 4;
    CALL(recvfrom, receiver, buffer, 3, MSG_TRUNC, &from, &length);
    CALL(recvfrom, receiver, NULL, 0, MSG_TRUNC, NULL, &length);
    CALL(recvfrom, receiver, buffer, 5, 0, &from, BAD);
    CALL(recvfrom, receiver, buffer, 5, 0, &from, &length);
    FAKE(2, recvfrom, NO_SOCKET, buffer, 5, 0, &from, BAD);
    FAKE(2, recvfrom, NO_SOCKET, buffer, 5, 0, &from, NULL);
    FAKE(2, recvfrom, NO_SOCKET, BAD, 5, 0, BAD, &length);
    FAKE(0, sendto, NO_SOCKET, BAD, -1L, -1, BAD, -1);
    FAKE(0, sendto, NO_SOCKET, patterned(buffer, 100, 0), 100, 0, NULL, 0);
}

static void headers(int sender, int receiver)
{
    struct iovec out[] = {{"first", 5}, {"second", 6}};
    struct iovec in[] = {{buffer, 3}, {buffer + 10, 50}, {buffer + 60, 5}};
    struct sockaddr_un from;
    long control[16] = {};
    struct msghdr sent = {&receiver_name, sizeof(receiver_name), out, 2, control, CMSG_SPACE(8)};
    struct msghdr received = {&from, sizeof(from), in, 3, control, sizeof(control)};
    struct cmsghdr *rights = (struct cmsghdr *)control;

    *rights = (struct cmsghdr){CMSG_LEN(8), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), (int[]){0, 1}, 8);
    CALL(sendmsg, sender, &sent, 0);
    CALL(recvmsg, receiver, &received, MSG_CMSG_CLOEXEC | MSG_PEEK);
    received = (struct msghdr){&from, 4, in, 1};
    CALL(recvmsg, receiver, &received, MSG_TRUNC);
    CALL(recvmsg, receiver, &received, 0);
    CALL(recvmsg, receiver, BAD, 0);
    CALL(sendmsg, sender, BAD, 0);
    CALL(sendmsg, sender, NULL, 0);
    FAKE(0, sendmsg, NO_SOCKET, (&(struct msghdr){}), 0);
    FAKE(0, sendmsg, NO_SOCKET, (&(struct msghdr){BAD, -1, BAD, 2, BAD, 32, -1}), 0);
    FAKE(0, sendmsg, NO_SOCKET, (&(struct msghdr){&from, 0, out, 0, control, 0}), 0);
    FAKE(0, sendmsg, NO_SOCKET, (&(struct msghdr){.msg_control = control, 15}), 0);
    FAKE(1, recvmsg, NO_SOCKET, (&(struct msghdr){NULL, 9, in, 2}), 0);
}

static void send_control(const void *control, size_t size)
{
    struct msghdr header = {.msg_control = at_edge(control, size), .msg_controllen = size};

    FAKE(0, sendmsg, NO_SOCKET, &header, 0);
}

static void one_control(int level, int type, const void *data, size_t size)
{
    long control[40] = {};
    struct cmsghdr *header = (struct cmsghdr *)control;

    *header = (struct cmsghdr){CMSG_LEN(size), level, type};
    memcpy(CMSG_DATA(header), data, size);
    send_control(control, CMSG_LEN(size));
}

static void control_messages(void)
{
    static const size_t sizes[] = {0, 4, 16, 160};
    static const int levels[] = {SOL_SOCKET, SOL_IP, SOL_IPV6, IPPROTO_TCP, 999};
    struct cmsghdr chain[40];
    int data[40];

    for (int i = 0; i < 40; i++) {
        data[i] = i % 2 ? 0 : 5000 + i;
        chain[i] = (struct cmsghdr){sizeof(chain[i]), SOL_SOCKET, SCM_RIGHTS};
    }
    for (size_t level = 0; level < sizeof(levels) / sizeof(levels[0]); level++)
        for (int type = 0; type < (level < 2 ? 66 : 2); type++)
            for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
                one_control(levels[level], type, data, sizes[i]);
    one_control(SOL_IP, IP_PKTINFO, &(struct in_pktinfo){1, {htonl(INADDR_LOOPBACK)}}, 12);
    send_control(chain, sizeof(chain));
    send_control(chain, 2 * sizeof(chain[0]) + 3);
    chain[1].cmsg_len = 3;
    send_control(chain, 3 * sizeof(chain[0]));
    chain[1].cmsg_len = 1000;
    send_control(chain, 3 * sizeof(chain[0]));
    chain[1].cmsg_len = 17;
    send_control(chain, 3 * sizeof(chain[0]));
}

static void several_messages(int sender, int receiver)
{
    struct iovec out = {"one of many", 11}, in[] = {{buffer, 20}, {buffer + 20, 4}};
    struct sockaddr_un from;
    struct mmsghdr sent[5], received[3] = {{{&from, sizeof(from), in, 1}}, {{NULL, 0, in + 1, 1}}};
    struct timespec timeout = {1, 2};

    for (int i = 0; i < 5; i++)
        sent[i] = (struct mmsghdr){{&receiver_name, sizeof(receiver_name), &out, 1}};
    CALL(sendmmsg, sender, sent, 2, MSG_DONTWAIT);
    CALL(recvmmsg, receiver, received, 3, MSG_DONTWAIT, NULL);
    CALL(recvmmsg, receiver, received, 3, MSG_DONTWAIT, &timeout);
    FAKE(2, recvmmsg, NO_SOCKET, received, 3, MSG_WAITFORONE, &timeout);
    FAKE(0, recvmmsg, NO_SOCKET, received, 3, 0, &timeout);
    FAKE(0, recvmmsg, NO_SOCKET, received, 3, 0, NULL);
    FAKE(1, recvmmsg, NO_SOCKET, BAD, 3, 0, BAD);
    FAKE(1, sendmmsg, NO_SOCKET, sent, 5, 0);
    FAKE(2, sendmmsg, NO_SOCKET, AT_EDGE(sent[0]), 2, 0);
    CALL(sendmmsg, NO_SOCKET, sent, 2, 0);
    CALL(sendmmsg, NO_SOCKET, sent, 0, 0);
    CALL(sendmmsg, NO_SOCKET, BAD, 1, 0);
    CALL(sendmmsg, NO_SOCKET, NULL, 1, 0);
}

/*
 * Nothing is ever sent on this socket. Its protocol has no names, since strace cannot learn the
 * protocol in another network namespace: tests/programs/netlink_types.c has the others.
 */
static void netlink(int fd)
{
    struct sockaddr_nl kernel = {AF_NETLINK};
    int length = sizeof(kernel);
    struct {
        struct nlmsghdr header;
        int payload;
    } message = {{20, 18, NLM_F_REQUEST | NLM_F_DUMP, 1, -1}, -2};
    struct iovec piece = {&message, sizeof(message)};
    struct msghdr header = {&kernel, sizeof(kernel), &piece, 1};

    for (size_t size = 0; size <= sizeof(message); size += 2)
        FAKE(0, sendto, fd, at_edge(&message, size), size, 0, &kernel, length);
    FAKE(0, sendto, fd, BAD, 16, 0, &kernel, length);
    FAKE(0, sendmsg, fd, &header, 0);
    FAKE(20, recvmsg, fd, &header, 0);
    for (int type = 0; type < 6; type++) {
        message.header.nlmsg_type = type;
        message.header.nlmsg_flags = NLM_F_MULTI;
        FAKE(20, recvfrom, fd, &message, sizeof(message), 0, &kernel, &length);
    }
    struct {
        struct nlmsghdr header;
        struct nlmsgerr body;
    } error = {{36, NLMSG_ERROR, NLM_F_CAPPED}, {-2, {32, 20, 0xffff, 1, 2}}};

    FAKE(36, recvfrom, fd, &error, sizeof(error), 0, &kernel, &length);
    error.body.error = 0;
    FAKE(36, recvfrom, fd, &error, sizeof(error), 0, &kernel, &length);
    FAKE(0, sendto, fd, (&(struct nlmsghdr[]){{16, NLMSG_NOOP}, {8, NLMSG_DONE}}), 32, 0, &kernel,
         length);
}

static void netlink_without_address(int fd, int other_socket)
{
    struct sockaddr_nl kernel = {AF_NETLINK};
    struct nlmsghdr many[40];
    struct iovec piece = {many, sizeof(many)};
    struct mmsghdr entry = {{NULL, 0, &piece, 1}, sizeof(many)};
    struct {
        struct nlmsghdr header;
        struct nlmsgerr body;
        int request;
        struct nlattr text_header;
        char text[4];
        struct nlattr offset_header;
        int offset;
    } error = {{56, NLMSG_ERROR, NLM_F_ACK_TLVS},
               {-22, {20, 18}},
               7,
               {8, NLMSGERR_ATTR_MSG},
               "no",
               {8, NLMSGERR_ATTR_OFFS},
               16};

    for (unsigned i = 0; i < 40; i++)
        many[i] = (struct nlmsghdr){16, NLMSG_NOOP, NLM_F_MULTI, i};
    FAKE(0, sendto, fd, many, sizeof(many), 0, NULL, 0);
    FAKE(48, recvfrom, fd, many, sizeof(many), 0, NULL, NULL);
    FAKE(56, recvfrom, fd, &error, sizeof(error), 0, NULL, NULL);
    FAKE(48, recvfrom, fd, &error, sizeof(error), 0, NULL, NULL);
    FAKE(0, write, fd, many, 16);
    FAKE(0, sendmsg, fd, &entry.msg_hdr, 0);
    FAKE(48, recvmsg, fd, &entry.msg_hdr, 0);
    entry.msg_hdr = (struct msghdr){&kernel, sizeof(kernel), &piece, 1};
    FAKE(80, recvmsg, fd, &entry.msg_hdr, 0);
    FAKE(1, sendmmsg, fd, &entry, 1, 0);
    FAKE(1, recvmmsg, fd, &entry, 1, 0, NULL);
    CALL(sendto, other_socket, many, 16, 0, &kernel, sizeof(kernel));
    CALL(sendto, 0, many, 16, 0, NULL, 0);
}

void run_cases(void)
{
    struct sockaddr_un sender_name = {AF_UNIX, "sender"};
    int sender = (int)CALL(socket, AF_UNIX, SOCK_DGRAM, 0);
    int receiver = (int)CALL(socket, AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);

    CALL(bind, sender, &sender_name, sizeof(sender_name));
    CALL(bind, receiver, &receiver_name, sizeof(receiver_name));
    plain_buffers(sender, receiver);
    headers(sender, receiver);
    several_messages(sender, receiver);
    netlink((int)CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK));
    netlink_without_address((int)CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK), sender);
    control_messages();
}
