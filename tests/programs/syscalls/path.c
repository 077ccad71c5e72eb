#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "cases.h"

static void make_names(void)
{
    static const unsigned modes[] = {0,       0644,    04000,     07777,   0010600,
                                     0020600, 0030644, 0040755,   0060000, 0106755,
                                     0120777, 0140001, 0xffffffff};

    CALL(umask, 022 | HIGH_BITS);
    FAKE(022, umask, -1L);
    FAKE(0, umask, 0);
    CALL(mkdir, "dir", 0755);
    CALL(mkdir, BAD, -1L);
    CALL(mkdirat, AT_FDCWD, "other", 01700);
    CALL(mknod, "file", S_IFREG | 0600, 0);
    for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
        CALL(mknod, "", modes[i], makedev(259, 70000));
        CALL(mknodat, -1, NULL, HIGH_BITS | modes[i], -1L);
    }
    CALL(mknod, "", S_IFCHR, 0);
    CALL(mknodat, AT_FDCWD, "fifo", S_IFIFO | 0600, 0);
    CALL(link, "file", "hard");
    CALL(link, NULL, BAD);
    CALL(linkat, AT_FDCWD, "file", AT_FDCWD, "harder", AT_SYMLINK_FOLLOW);
    CALL(linkat, -1, "a", -2, "b", -1L);
    CALL(symlink, "a target that is longer than the string limit", "link");
    CALL(symlinkat, "file", AT_FDCWD, "short");
}

static void inspect(void)
{
    char target[100];

    for (int mode = -1; mode < 10; mode++)
        CALL(access, "file", mode);
    CALL(faccessat, AT_FDCWD, "dir", HIGH_BITS | X_OK);
    CALL(faccessat2, AT_FDCWD, "file", R_OK, AT_EACCESS);
    CALL(faccessat2, -1, BAD, F_OK, -1L);
    CALL(faccessat2, -1, "x", F_OK, 0);
    CALL(faccessat2, -1, "x", F_OK, 1);
    CALL(readlink, "link", target, sizeof(target));
    CALL(readlink, "link", target, 3);
    CALL(readlink, "file", target, -1L);
    CALL(readlink, "link", BAD, 5);
    CALL(readlinkat, AT_FDCWD, "short", target, sizeof(target));
    CALL(readlinkat, -1, NULL, NULL, -1L);
}

static void change(void)
{
    int fd = (int)CALL(open, "file", O_RDONLY);

    CALL(chmod, "file", 04711);
    CALL(chmod, NULL, -1L);
    CALL(fchmod, fd, 0);
    CALL(fchmodat, AT_FDCWD, "file", S_IFREG | 0644);
    CALL(chown, "file", -1, 65534);
    CALL(chown, BAD, -2, 65535);
    CALL(lchown, "link", HIGH_BITS, 0xffffffffU);
    CALL(fchown, fd, 65534, -1L);
    CALL(fchownat, fd, "", -1, -1, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
    CALL(fchownat, -1, "x", 1, 2, 1);
    CALL(rename, "hard", "moved");
    CALL(renameat, AT_FDCWD, "moved", -1, BAD);
    CALL(renameat, AT_FDCWD, "fifo", AT_FDCWD, "queue");
    CALL(renameat2, AT_FDCWD, "moved", AT_FDCWD, "short", RENAME_EXCHANGE);
    CALL(renameat2, -1, "a", -1, "b", 0);
    CALL(renameat2, -1, "a", -1, "b", 8);
    CALL(renameat2, -1, "a", -1, "b", -1L);
}

void run_cases(void)
{
    make_names();
    inspect();
    change();
    CALL(unlink, "moved");
    CALL(unlinkat, AT_FDCWD, "harder", 0);
    CALL(unlinkat, AT_FDCWD, "other", AT_REMOVEDIR);
    CALL(unlinkat, -1, NULL, -1L);
    CALL(rmdir, "dir");
}
