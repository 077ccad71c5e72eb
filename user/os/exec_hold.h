/*
 * Holds a launched command between its execve and its first instruction, when the addresses of its
 * program are known. A helper process does so with ptrace, and lets go if sonde dies.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zeroes is one that holds nothing. */
struct exec_hold {
    pid_t helper;
    int socket; /* readable once the command is held, or gone */
};

/* For a child that has not yet called execve. */
int exec_hold_begin(struct exec_hold *hold, pid_t child);
/* Does not wait. */
bool exec_hold_has_arrived(const struct exec_hold *hold);
/* Lets the command run on, no longer traced. */
void exec_hold_end(struct exec_hold *hold);
