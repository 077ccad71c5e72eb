#include "os/generic_netlink.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/genetlink.h>

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/macros.h"

#define REPLY_BYTES 32768

static void visit_family(struct cursor body, generic_family_visitor *visit)
{
    char name[GENL_NAMSIZ] = "";
    uint16_t id = 0;

    cursor_take(&body, GENL_HDRLEN);
    while (body.left >= sizeof(struct nlattr)) {
        struct nlattr header;

        cursor_read(&body, &header, sizeof(header));

        struct cursor data = cursor_slice(&body, NLMSG_ALIGN(header.nla_len) - sizeof(header));
        if (header.nla_type == CTRL_ATTR_FAMILY_ID)
            id = cursor_unsigned(&data, sizeof(id));
        else if (header.nla_type == CTRL_ATTR_FAMILY_NAME)
            cursor_read(&data, name, LESSER(data.left, sizeof(name) - 1));
    }
    if (id && *name)
        visit(id, name);
}

int generic_netlink_families(generic_family_visitor *visit)
{
    struct {
        struct nlmsghdr header;
        struct genlmsghdr body;
    } request = {{sizeof(request), GENL_ID_CTRL, NLM_F_REQUEST | NLM_F_DUMP}, {CTRL_CMD_GETFAMILY}};
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    char reply[REPLY_BYTES];
    ssize_t size;

    if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0)
        return -errno;
    /* The kernel queues each part of a dump before the call that asked for it returns. */
    while ((size = recv(fd, reply, sizeof(reply), MSG_DONTWAIT)) > 0) {
        for (struct cursor rest = cursor_over(reply, size); rest.left >= NLMSG_HDRLEN;) {
            struct nlmsghdr header;

            cursor_read(&rest, &header, sizeof(header));
            if (header.nlmsg_type != GENL_ID_CTRL)
                return header.nlmsg_type == NLMSG_DONE ? 0 : -EPROTO;
            visit_family(cursor_slice(&rest, NLMSG_ALIGN(header.nlmsg_len) - NLMSG_HDRLEN), visit);
        }
    }
    return size < 0 ? -errno : -EPROTO;
}
