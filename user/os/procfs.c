#include "os/procfs.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"

#define READ_SIZE 16384

int procfs_read(struct strbuf *contents, const char *path_format, ...)
{
    CLEANUP(strbuf_free) struct strbuf path = {};
    va_list arguments;
    ssize_t got;

    va_start(arguments, path_format);
    strbuf_vprintf(&path, path_format, arguments);
    va_end(arguments);

    AUTO_CLOSE int fd = open(strbuf_string(&path), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    contents->length = 0;
    while ((got = read(fd, strbuf_reserve(contents, READ_SIZE), READ_SIZE)) > 0)
        contents->length += got;
    if (got < 0)
        return -errno;
    strbuf_string(contents);
    return 0;
}

bool procfs_is_zombie(pid_t pid)
{
    CLEANUP(strbuf_free) struct strbuf status = {};

    return procfs_read(&status, "/proc/%d/status", pid) == 0 &&
           strstr(status.data, "\nState:\tZ") && strstr(status.data, "\nThreads:\t1\n");
}

bool procfs_has_capability(int capability)
{
    static const char field[] = "\nCapEff:";
    CLEANUP(strbuf_free) struct strbuf status = {};
    const char *line =
        procfs_read(&status, "/proc/self/status") ? NULL : strstr(status.data, field);

    return line && (strtoull(line + strlen(field), NULL, 16) >> capability & 1);
}
