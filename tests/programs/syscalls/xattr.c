#include <stdio.h>
#include <sys/xattr.h>

#include "cases.h"

/* Calls that could succeed are faked, since only some kernels' tmpfs has user attributes. */
static void set_attributes(void)
{
    static char value[70000];

    patterned(value, 100, 1);
    FAKE(0, setxattr, "file", "user.text", "text", 5, XATTR_CREATE);
    FAKE(0, setxattr, "file", "user.a name that is past the string limit", "text", 4, 0);
    FAKE(0, lsetxattr, "file", "user.x", "a\0b\0\0", 5, XATTR_REPLACE);
    FAKE(0, fsetxattr, 3, "user.x", "", 1, HIGH_BITS);
    for (int size = 0; size < 36; size += size == 5 ? 26 : 1) {
        char saved = value[size];

        CALL(fsetxattr, -1, "", value, size, 0);
        value[size] = 0;
        CALL(fsetxattr, -1, "", value, size + 1, 0);
        /* Where a cut falls after a zero, strace drops both the zero and the mark of the cut. */
        if (size != 31)
            CALL(fsetxattr, -1, "", value, size + 2, 0);
        value[size] = saved;
    }
    expect_line("fsetxattr(3, \"\", \"thirty-one letters, then a zero\\0\"..., 37, 0) = 0");
    FAKE(0, fsetxattr, 3, "", "thirty-one letters, then a zero\0more", 37, 0);
    CALL(fsetxattr, -1, "", value, 65536, 0);
    CALL(fsetxattr, -1, "", value, 65537, 0);
    CALL(fsetxattr, -1, NULL, NULL, 0, -1L);
    CALL(fsetxattr, -1, BAD, BAD, 0, 4);
    CALL(fsetxattr, -1, BAD, BAD, -1L, 0);
    CALL(fsetxattr, -1, "", at_edge("edge", 4), 5, 0);
}

static void get_attributes(void)
{
    static const char names[] = "user.first\0user.second\0security.third\0user.fourth";
    char line[64];

    FAKE(5, getxattr, "file", "user.text", "text", 100);
    FAKE(4, lgetxattr, "file", "user.text", at_edge("text", 4), 4);
    FAKE(sizeof(names), fgetxattr, 3, "user.x", names, sizeof(names));
    FAKE(0, fgetxattr, 3, "user.x", names, 10);
    FAKE(5, fgetxattr, 3, "user.x", NULL, 0);
    /* The kernel wrote nothing here, though strace shows what the buffer held before. */
    snprintf(line, sizeof(line), "fgetxattr(3, \"user.x\", %p, 0) = 5", names);
    expect_line(line);
    FAKE(5, fgetxattr, 3, "user.x", names, 0);
    FAKE(5, fgetxattr, 3, "user.x", BAD, 5);
    CALL(getxattr, "missing", "user.x", names, -1L);
    FAKE(sizeof(names), listxattr, "file", names, 100);
    FAKE(11, llistxattr, "file", names, 100);
    FAKE(11, flistxattr, 3, names, 11);
    FAKE(0, flistxattr, 3, names, 100);
    FAKE(11, flistxattr, 3, names, 0);
    FAKE(0, flistxattr, 3, names, 0);
    FAKE(11, flistxattr, 3, NULL, 0);
    FAKE(11, flistxattr, 3, BAD, 20);
    CALL(listxattr, BAD, names, -1L);
}

void run_cases(void)
{
    set_attributes();
    get_attributes();
    FAKE(0, removexattr, "file", "user.a name that is past the string limit");
    CALL(lremovexattr, "missing", "user.x");
    FAKE(0, fremovexattr, 3, "user.x");
    CALL(fremovexattr, -1, BAD);
}
