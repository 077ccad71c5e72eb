#include "os/tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>

#include "base/alloc.h"
#include "base/cleanup.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

DEFINE_CLEANUP(DIR *, closedir)

/* A mount that is attached nowhere, and ends with its last descriptor. */
static int open_private_events(void)
{
    AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);

    if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -errno;

    AUTO_CLOSE int root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    int events = root < 0 ? -1 : openat(root, "events", DIRECTORY_FLAGS);
    return events < 0 ? -errno : events;
}

/* The usual mount comes first, since reading it takes less privilege than making one. */
int tracefs_open_events(void)
{
    int events = open("/sys/kernel/tracing/events", DIRECTORY_FLAGS);

    return events < 0 ? open_private_events() : events;
}

int tracefs_find(int events, const char *name, uint64_t *id)
{
    AUTO_FREE char *path = alloc_printf("%s/id", name);
    char *colon = strchr(path, ':');
    char text[24] = "";

    if (!colon || colon == path || strpbrk(name, "/."))
        return -ENOENT;
    *colon = '/';

    AUTO_CLOSE int fd = openat(events, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
        return errno == ENOTDIR ? -ENOENT : -errno;
    *id = strtoull(text, NULL, 10);
    return 0;
}

static DIR *open_listing(int parent, const char *name)
{
    int fd = openat(parent, name, DIRECTORY_FLAGS);

    return fd < 0 ? NULL : fdopendir(fd);
}

static const char *next_directory(DIR *listing)
{
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

void tracefs_visit(int events, void (*visit)(const char *name, void *context), void *context)
{
    CLEANUP(closedir_p) DIR *systems = open_listing(events, ".");

    for (const char *system; (system = next_directory(systems));) {
        CLEANUP(closedir_p) DIR *tracepoints = open_listing(events, system);

        for (const char *tracepoint; (tracepoint = next_directory(tracepoints));) {
            AUTO_FREE char *name = alloc_printf("%s:%s", system, tracepoint);

            visit(name, context);
        }
    }
}
