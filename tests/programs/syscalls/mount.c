/* Whatever could change a mount or a swap area is faked. */
#include <linux/fcntl.h>
#include <linux/mount.h>

#include "cases.h"

#define LONG_TEXT "a text that is longer than the thirty-two bytes shown by default"

static void with_flags(long flags)
{
    FAKE(0, mount, "source", "/target", "type", flags, "data");
    FAKE(0, umount2, "/target", flags);
    FAKE(0, swapon, "/swap", flags);
    FAKE(9, open_tree, AT_FDCWD, "/tree", flags);
    FAKE(0, move_mount, 9, "from", AT_FDCWD, "/target", flags);
    FAKE(9, fsopen, "tmpfs", flags);
    FAKE(9, fsmount, 8, flags, flags);
    FAKE(9, fspick, AT_FDCWD, "/target", flags);
    FAKE(0, mount_setattr, AT_FDCWD, "/target", flags,
         (&(struct mount_attr){flags, flags, flags, 3}), sizeof(struct mount_attr));
}

static void classic(void)
{
    static const unsigned long flags[] = {
        MS_REMOUNT,
        MS_BIND,
        MS_MOVE,
        MS_SHARED,
        MS_PRIVATE,
        MS_SLAVE,
        MS_UNBINDABLE,
        MS_MGC_VAL,
        MS_MGC_VAL | MS_RDONLY,
        MS_MGC_VAL | 0x200,
        MS_REMOUNT | MS_BIND,
    };

    for (size_t i = 0; i < sizeof(flags) / sizeof(flags[0]); i++)
        FAKE(0, mount, "source", "/target", "type", flags[i], "data");
    FAKE(0, mount, LONG_TEXT, LONG_TEXT, LONG_TEXT, 0, LONG_TEXT);
    FAKE(0, mount, BAD, BAD, BAD, 0, BAD);
    FAKE(0, mount, NULL, NULL, NULL, MS_BIND, NULL);
    FAKE(0, pivot_root, "/new", "/old");
    FAKE(0, pivot_root, BAD, NULL);
    FAKE(0, swapon, BAD, 0x8005);
    FAKE(0, swapoff, "/swap");
}

static void configure(void)
{
    char text[300] = {[0 ... 298] = 'k'};

    for (int command = 0; command <= FSCONFIG_CMD_RECONFIGURE + 1; command++) {
        FAKE(0, fsconfig, 9, command, "key", "value", 5);
        FAKE(0, fsconfig, 9, command, NULL, BAD, AT_FDCWD);
        FAKE(0, fsconfig, 9, command, text, text, 40);
    }
    FAKE(9, fsopen, LONG_TEXT, 0);
}

static void attributes(void)
{
    struct {
        struct mount_attr known;
        char later[40];
    } attr = {{MOUNT_ATTR_IDMAP | MOUNT_ATTR_NOATIME, MOUNT_ATTR_RDONLY, MS_SLAVE, -1UL}};

    FAKE(0, mount_setattr, 9, "", 0, &attr, sizeof(attr));
    FAKE(0, mount_setattr, 9, "", 0, &attr, sizeof(attr.known) - 1);
    FAKE(0, mount_setattr, 9, BAD, 0, BAD, sizeof(attr));
    FAKE(0, mount_setattr, 9, "", 0, AT_EDGE(attr.known), sizeof(attr));
    attr.known.attr_set = 0;
    attr.later[1] = 1;
    FAKE(0, mount_setattr, 9, "", 0, &attr, sizeof(attr));
}

void run_cases(void)
{
    with_flags(0);
    with_flags(-1L);
    with_flags(0x200);
    with_flags(0x20);
    classic();
    configure();
    attributes();
}
