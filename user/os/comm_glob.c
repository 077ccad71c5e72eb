#include "os/comm_glob.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"

/* The length of the part that matches one character. A '[' that is never closed is itself. */
static size_t element_length(const char *glob)
{
    if (glob[0] == '\\' && glob[1])
        return 2;
    if (glob[0] != '[')
        return 1;

    const char *at = glob + 1;
    at += *at == '!' || *at == '^';
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *class_end = strncmp(at, "[:", 2) == 0 ? strstr(at + 2, ":]") : NULL;

        if (class_end)
            at = class_end + 1;
        else if (at[0] == '\\' && at[1])
            at++;
    }
    return *at ? (size_t)(at + 1 - glob) : 1;
}

bool comm_glob_compile(const char *glob, struct comm_pattern *pattern)
{
    *pattern = (struct comm_pattern){.final = 1};
    for (size_t length; *glob; glob += length) {
        length = element_length(glob);
        if (*glob == '*') {
            pattern->stars |= pattern->final;
            continue;
        }
        if (pattern->final >> COMM_LENGTH)
            return false;

        AUTO_FREE char *element = alloc_printf("%.*s", (int)length, glob);
        for (size_t byte = 1; byte < COUNT_OF(pattern->advances); byte++)
            if (fnmatch(element, (char[]){(char)byte, '\0'}, 0) == 0)
                pattern->advances[byte] |= pattern->final;
        pattern->final <<= 1;
    }
    return true;
}
