/* Descriptors that deliver events: eventfd, inotify, fanotify. */
#include "decode/families.h"
#include "decode/scalars.h"

const struct syscall_row event_rows[] = {
    {},
};
