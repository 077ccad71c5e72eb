#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>

#include "cases.h"

static void with_flags(long flags)
{
    FAKE(9, eventfd2, flags, flags);
    FAKE(9, inotify_init1, flags);
    CALL(inotify_add_watch, -1, "/tmp", flags);
    FAKE(9, fanotify_init, flags, flags);
    FAKE(0, fanotify_mark, 9, flags, flags, AT_FDCWD, "/tmp");
}

void run_cases(void)
{
    int watcher = (int)CALL(inotify_init);

    CALL(eventfd, -1L);
    CALL(eventfd2, 1, EFD_CLOEXEC | EFD_NONBLOCK);
    CALL(inotify_rm_watch, watcher, CALL(inotify_add_watch, watcher, ".", IN_CREATE | IN_MOVE));
    CALL(inotify_add_watch, watcher, BAD, IN_ALL_EVENTS);
    CALL(inotify_rm_watch, -1, -1L);
    FAKE(9, fanotify_init, FAN_CLASS_CONTENT | FAN_CLOEXEC, O_RDWR);
    FAKE(9, fanotify_init, FAN_CLASS_PRE_CONTENT, O_RDONLY);
    FAKE(0, fanotify_mark, 9, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_CLOSE, FAN_NOFD, NULL);
    FAKE(0, fanotify_mark, 9, FAN_MARK_FILESYSTEM, FAN_OPEN, 3, BAD);
    with_flags(0);
    with_flags(-1L);
    with_flags(1L << 23);
}
