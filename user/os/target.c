#include "os/target.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "os/procfs.h"

void target_free(struct target *target)
{
    ARRAY_FREE(&target->pids);
    free(TAKE(target->program));
}

static int check_executable(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0 || access(path, X_OK) < 0)
        return -errno;
    return S_ISDIR(status.st_mode) ? -EISDIR : 0;
}

static char *search_path(const char *name)
{
    const char *directories = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
    AUTO_FREE char *copy = alloc_string(directories);

    for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path = alloc_printf("%s/%s", *directory ? directory : ".", name);

        if (check_executable(path) == 0)
            return TAKE(path);
    }
    return NULL;
}

static int find_program(struct target *target)
{
    const char *name = target->command[0];

    if (!strchr(name, '/')) {
        target->program = search_path(name);
        if (!target->program)
            return log_error(ENOENT,
                             "cannot run '%s': command not found in PATH; check the "
                             "spelling, or give its full path",
                             name);
        return 0;
    }

    int error = check_executable(name);
    if (error)
        return log_error(error, "cannot run '%s': %m; give the path of an executable file", name);
    target->program = alloc_string(name);
    return 0;
}

static int check_pid(pid_t pid)
{
    if (pid == getpid())
        return log_error(EINVAL, "cannot attach to %d: that is sonde itself; give another pid",
                         pid);
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return log_error(ESRCH,
                         "cannot attach to %d: no such process; find the pid with ps or "
                         "pgrep",
                         pid);
    if (procfs_is_zombie(pid))
        return log_error(ESRCH,
                         "cannot attach to %d: it has already exited; find the pid of a "
                         "live process with ps or pgrep",
                         pid);
    return 0;
}

int target_resolve(struct target *target)
{
    ARRAY_FOREACH (pid, &target->pids) {
        int error = check_pid(*pid);

        if (error)
            return error;
    }
    return target->command ? find_program(target) : 0;
}
