// build: -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf
/*
 * Burns CPU time under stacks of a known shape, without frame pointers, and prints the microseconds
 * that it has used: `descend chain|deep|split DEPTH MS`. A chain's frames are all different.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#define FUNCTION static __attribute__((noinline))
/* _start, two in the C library, main and the leaf. */
#define OTHER_FRAMES 5

FUNCTION void leaf(long ms)
{
    burn(ms);
}

/* clang-format off */
#define LINK(name, next, bytes) \
    FUNCTION void name(long depth, long ms) \
    { \
        volatile char locals[bytes]; \
        locals[0] = 0; \
        depth > 1 ? next(depth - 1, ms) : leaf(ms + locals[0]); \
    }
#define FIVE_LINKS(name, next) \
    LINK(name##4, next, 16) LINK(name##3, name##4, 48) LINK(name##2, name##3, 96) \
    LINK(name##1, name##2, 32) LINK(name, name##1, 256)

LINK(deep, deep, 64)
FIVE_LINKS(fifth, deep)
FIVE_LINKS(fourth, fifth)
FIVE_LINKS(third, fourth)
FIVE_LINKS(second, third)
FIVE_LINKS(chain, second)
/* clang-format on */

FUNCTION void three_quarters(void)
{
    leaf(30);
}

FUNCTION void one_quarter(void)
{
    leaf(10);
}

int main(int argc, char **argv)
{
    struct timespec used;

    if (argc != 4)
        return 2;

    long depth = strtol(argv[2], NULL, 10), ms = strtol(argv[3], NULL, 10);
    if (strcmp(argv[1], "chain") == 0)
        chain(depth - OTHER_FRAMES, ms);
    if (strcmp(argv[1], "deep") == 0)
        deep(depth, ms);
    while (strcmp(argv[1], "split") == 0 && thread_cpu_ms() < ms) {
        three_quarters();
        one_quarter();
    }
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    printf("%ld\n", used.tv_sec * 1000000 + used.tv_nsec / 1000);
    return 0;
}
