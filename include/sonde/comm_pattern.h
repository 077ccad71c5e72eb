/* A glob over a task's name, as an automaton that BPF runs without backtracking. */
#pragma once

#include "sonde/types.h"

#define COMM_LENGTH 15

/* Bit N stands for the state in which N of the glob's characters, other than '*', have matched. */
struct comm_pattern {
    __u16 advances[256]; /* the states that each byte moves on from */
    __u16 stars;         /* the states that any byte may stay in */
    __u16 final;
};

static inline __attribute__((always_inline)) int
comm_pattern_matches(const volatile struct comm_pattern *pattern, const char *name)
{
    __u32 states = 1;

    for (int i = 0; i < COMM_LENGTH && name[i]; i++)
        states = (states & pattern->advances[(__u8)name[i]]) << 1 | (states & pattern->stars);
    return (states & pattern->final) != 0;
}
