#include <fcntl.h>

#include "cases.h"

void run_cases(void)
{
    static const char *words[] = {"first", "", "a word that is longer than the default limit",
                                  NULL};
    static const char *unreadable[] = {"A=1", BAD, NULL};
    static const char *many[40];

    for (int i = 0; i < 39; i++)
        many[i] = "x";
    CALL(execve, "missing", words, words);
    CALL(execve, "missing", words + 3, words + 2);
    CALL(execve, "missing", many, many);
    CALL(execve, "missing", unreadable, unreadable);
    CALL(execve, "missing", at_edge(words, 16), at_edge(words, 16));
    CALL(execve, NULL, NULL, NULL);
    CALL(execve, BAD, BAD, BAD);
    CALL(execveat, AT_FDCWD, "missing", words, words + 3, AT_SYMLINK_NOFOLLOW);
    CALL(execveat, 99, "", words, words, AT_EMPTY_PATH);
    CALL(execveat, -1, BAD, NULL, BAD, 1);
}
