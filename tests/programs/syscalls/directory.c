#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>

#include "cases.h"

#define OLD_NAME_OFFSET 18

static char entries[4096] __attribute__((aligned(8)));

/* Writes an entry of either layout, whatever length it claims, and returns where it ends. */
static size_t add_entry(size_t at, int old, uint16_t length, unsigned char type, const char *name)
{
    struct dirent64 head = {at - 1, -2 - (long)at, length, type};

    memcpy(entries + at, &head, offsetof(struct dirent64, d_name));
    memcpy(entries + at + OLD_NAME_OFFSET + !old, name, strlen(name) + 1);
    if (old && length)
        entries[at + length - 1] = (char)type;
    return at + length;
}

static void return_entries(int old, const void *buffer, size_t size)
{
    if (old)
        FAKE(size, getdents, 9, buffer, sizeof(entries));
    else
        FAKE(size, getdents64, 9, buffer, sizeof(entries));
}

static void fake_entries(int old)
{
    char name[301] = "";
    size_t size = 0;

    for (int type = 0; type < 16; type++)
        size = add_entry(size, old, 32, type, "entry");
    return_entries(old, entries, size);
    return_entries(old, entries, 0);
    return_entries(old, BAD, 32);
    return_entries(old, NULL, 32);
    return_entries(old, BAD, 0);
    for (size = 17; size < 66; size += size < 34 ? 1 : 8)
        return_entries(old, entries, size);
    return_entries(old, at_edge(entries, 32), 64);
    return_entries(old, at_edge(entries, 53), 64);
    for (size = 0; size < 26; size += size < 16 ? 8 : 1) {
        add_entry(0, old, size, DT_REG, "abcdefgh");
        return_entries(old, entries, size > 24 ? size : 24);
    }
    memset(name, 'n', 255);
    return_entries(old, entries, add_entry(0, old, 280, DT_DIR, name));
    memset(name, 'n', 300);
    return_entries(old, entries, add_entry(0, old, 328, DT_DIR, name));
    memset(entries, 0, sizeof(entries));
}

void run_cases(void)
{
    char path[100];

    CALL(mkdir, "a directory with a name past the string limit", 0700);
    CALL(chdir, "a directory with a name past the string limit");
    CALL(chdir, BAD);
    CALL(getcwd, path, sizeof(path));
    CALL(getcwd, path, 2);
    CALL(getcwd, BAD, -1L);
    FAKE(5, getcwd, BAD, 5);
    CALL(chroot, ".");
    CALL(chroot, NULL);

    int fd = (int)CALL(open, ".", O_RDONLY | O_DIRECTORY);
    CALL(fchdir, fd);
    numbers_vary();
    CALL(getdents64, fd, entries, sizeof(entries));
    CALL(getdents64, fd, entries, sizeof(entries));
    CALL(getdents64, -1, entries, -1L);
    CALL(lseek, fd, 0, SEEK_SET);
    numbers_vary();
    CALL(getdents, fd, entries, sizeof(entries));
    CALL(getdents, -1, NULL, -1L);
    memset(entries, 0, sizeof(entries));
    fake_entries(0);
    fake_entries(1);
}
