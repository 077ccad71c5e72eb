/*
 * Keeps a launched command off the terminal while sonde draws on it. A process of its own reads the
 * command's output, so the command neither waits for sonde nor gets SIGPIPE if sonde is killed.
 */
#pragma once

#include "os/target.h"

/* All zeroes is one that holds nothing. */
struct held_output {
    int control; /* a socket to that process */
};

/* For when standard input and output are a terminal: the command gets others. Logs. */
int held_output_begin(struct held_output *held, struct target *target);
/* Once the command has been forked. */
void held_output_close_streams(struct target *target);
/* Prints the end of what the command wrote. All that it writes later is passed straight on. */
void held_output_end(struct held_output *held);
