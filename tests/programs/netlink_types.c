/* Offers a header of each type to each protocol. Netlink refuses MSG_OOB, so none is delivered. */
#include <sys/socket.h>
#include <unistd.h>

#include <linux/netlink.h>

#define HIGH_FLAGS 0xf00

static void offer(int protocol, int first, int last)
{
    struct sockaddr_nl any = {.nl_family = AF_NETLINK};
    int fd = socket(AF_NETLINK, SOCK_RAW, protocol);

    /* strace learns the protocol only of a socket that is bound. */
    if (bind(fd, (struct sockaddr *)&any, sizeof(any)) == 0)
        for (int type = first; type <= last; type++)
            send(fd, &(struct nlmsghdr){NLMSG_HDRLEN, type, NLM_F_REQUEST | HIGH_FLAGS, 0, 0},
                 NLMSG_HDRLEN, MSG_OOB);
    close(fd);
}

/* The ranges leave out what the kernel's headers name and strace 6.1 does not. */
int main(void)
{
    offer(NETLINK_ROUTE, 0, 94);
    offer(NETLINK_ROUTE, 96, 119);
    offer(NETLINK_SOCK_DIAG, 0, 22);
    offer(NETLINK_XFRM, 0, 41);
    offer(NETLINK_AUDIT, 999, 2100);
    offer(NETLINK_KOBJECT_UEVENT, 16, 16);
    offer(NETLINK_GENERIC, 0, 60);
    for (int subsystem = 0; subsystem < 14; subsystem++)
        offer(NETLINK_NETFILTER, subsystem << 8, subsystem << 8 | (subsystem == 6 ? 13 : 25));
    return 0;
}
