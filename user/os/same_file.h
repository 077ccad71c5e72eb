#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Whether both paths lead to one regular file. */
static inline bool is_same_file(const char *left, const char *right)
{
    struct stat a, b;

    return stat(left, &a) == 0 && stat(right, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
