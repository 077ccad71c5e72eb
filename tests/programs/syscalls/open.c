#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/memfd.h>
#include <linux/openat2.h>
#include <string.h>

#include "cases.h"

static void open_files(void)
{
    static char name[4200];

    CALL(creat, "file", 0644);
    CALL(creat, NULL, -1L);
    CALL(open, "file", O_RDONLY | O_CLOEXEC, 0777);
    CALL(open, at_edge("new", 4), HIGH_BITS | O_WRONLY | O_CREAT | O_EXCL, 0);
    CALL(open, at_edge("open", 4), O_RDWR);
    CALL(open, BAD, O_ACCMODE);
    CALL(open, "", -1L, -1L);
    CALL(openat, AT_FDCWD, ".", O_RDWR | O_TMPFILE, 0600);
    CALL(openat, HIGH_BITS | 77, "a\n\"\\\377", O_WRONLY | O_SYNC);
    for (int bit = 2; bit < 32; bit++)
        CALL(openat, -1, "bit", 1U << bit, 04755);
    for (size_t length = 4094; length < 4098; length++)
        CALL(open, memset(name, 'n', length), O_RDONLY);
}

static void open_with_structure(void)
{
    struct open_how how = {O_RDONLY | O_CLOEXEC, 0, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    static struct {
        struct open_how how;
        char more[5000];
    } longer;

    CALL(openat2, AT_FDCWD, "file", AT_EDGE(how), sizeof(how));
    CALL(openat2, -1, "x", &(struct open_how){O_CREAT}, sizeof(how));
    CALL(openat2, -1, "x", &(struct open_how){O_TMPFILE}, sizeof(how));
    CALL(openat2, -1, "x", (&(struct open_how){O_WRONLY, 0644, 1UL << 40}), sizeof(how));
    CALL(openat2, -1, "x", (&(struct open_how){-1UL, -1UL, -1UL}), sizeof(how));
    CALL(openat2, -1, "x", &how, sizeof(how) - 1);
    CALL(openat2, -1, "x", &how, 0);
    CALL(openat2, -1, NULL, NULL, sizeof(how));
    CALL(openat2, -1, BAD, BAD, -1L);
    CALL(openat2, -1, "x", AT_EDGE(how), sizeof(how) + 8);
    CALL(openat2, -1, "x", &longer, sizeof(how) + 8);
    longer.more[4500] = 1;
    CALL(openat2, -1, "x", &longer, sizeof(longer));
    longer.more[50] = 1;
    CALL(openat2, -1, "x", &longer, sizeof(how) + 60);
    longer.more[1] = 'a';
    CALL(openat2, -1, "x", &longer, sizeof(how) + 2);
    CALL(openat2, -1, "x", &longer, sizeof(longer));
}

static void use_handles(void)
{
    struct {
        unsigned bytes;
        int type;
        unsigned char data[200];
    } handle = {0};
    int mount = -5;

    patterned(handle.data, sizeof(handle.data), 0x40);
    CALL(name_to_handle_at, AT_FDCWD, "missing", &handle, &mount, AT_SYMLINK_FOLLOW);
    CALL(name_to_handle_at, -1, BAD, BAD, BAD, -1L);
    CALL(name_to_handle_at, -1, "x", NULL, NULL, 0);
    CALL(name_to_handle_at, -1, "x", NULL, &mount, 1);
    numbers_vary();
    CALL(name_to_handle_at, AT_FDCWD, "file", &handle, &mount, 0);
    mount = -5;
    handle.type = -2;
    for (handle.bytes = 0; handle.bytes < 200; handle.bytes = handle.bytes * 4 + 2) {
        FAKE(0, name_to_handle_at, 3, "", &handle, &mount, AT_EMPTY_PATH);
        FAKE(-75, name_to_handle_at, 3, "", &handle, &mount, 0);
        FAKE(9, open_by_handle_at, 3, &handle, O_RDONLY | O_DIRECTORY);
    }
    handle.bytes = 8;
    FAKE(0, name_to_handle_at, 3, "", at_edge(&handle, 12), BAD, 0);
    FAKE(0, name_to_handle_at, 3, "", BAD, &mount, 0);
    FAKE(-1, open_by_handle_at, AT_FDCWD, at_edge(&handle, 12), O_CREAT);
    FAKE(-1, open_by_handle_at, -1, at_edge(&handle, 7), -1L);
    FAKE(-1, open_by_handle_at, -1, NULL, 0);
}

static void make_descriptors(void)
{
    static char name[300];
    int pair[2];

    CALL(dup, HIGH_BITS | 3);
    CALL(dup2, 3, 50);
    CALL(dup2, -1, -2);
    CALL(dup3, 3, 51, O_CLOEXEC);
    CALL(dup3, 3, 52, 0);
    CALL(dup3, 3, 3, -1L);
    CALL(dup3, 3, 3, 1);
    CALL(pipe, pair);
    CALL(pipe, BAD);
    CALL(pipe2, pair, O_CLOEXEC | O_NONBLOCK);
    CALL(pipe2, pair, 0);
    CALL(pipe2, pair, -1L);
    CALL(pipe2, NULL, 1);
    FAKE(0, pipe, at_edge(pair, 4));
    CALL(memfd_create, "name", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    CALL(memfd_create, NULL, 0);
    CALL(memfd_create, BAD, -1L);
    CALL(memfd_create, BAD, MFD_HUGETLB | MFD_HUGE_2MB);
    CALL(memfd_create, BAD, MFD_HUGE_1GB);
    CALL(memfd_create, BAD, MFD_HUGE_1GB | 0x100);
    CALL(memfd_create, BAD, 0x100);
    for (size_t length = 248; length < 252; length++)
        CALL(memfd_create, memset(name, 'm', length), 0);
    FAKE(5, memfd_secret, O_CLOEXEC);
    FAKE(5, memfd_secret, 0);
    FAKE(-22, memfd_secret, 1);
    FAKE(-22, memfd_secret, -1L);
}

void run_cases(void)
{
    open_files();
    open_with_structure();
    use_handles();
    make_descriptors();
    CALL(close, HIGH_BITS | 50);
    CALL(close, -1);
    CALL(close_range, 51, ~0U, CLOSE_RANGE_CLOEXEC);
    CALL(close_range, HIGH_BITS | 51, 60, 0);
    CALL(close_range, -1L, 2, -1L);
    CALL(close_range, 9, 8, 1);
}
