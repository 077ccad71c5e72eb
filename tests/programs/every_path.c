// build: -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf
/* Calls getppid once under each of 65,536 different stacks, at about a fast sampler's pace. */
#include <unistd.h>

#define DEPTH 16

static void go_left(unsigned path, int depth);
static void go_right(unsigned path, int depth);

static inline __attribute__((always_inline)) void choose(unsigned path, int depth)
{
    if (!depth)
        getppid();
    else
        (path & 1 ? go_right : go_left)(path >> 1, depth - 1);
}

static __attribute__((noinline)) void go_left(unsigned path, int depth)
{
    choose(path, depth);
}

static __attribute__((noinline)) void go_right(unsigned path, int depth)
{
    choose(path, depth);
}

int main(void)
{
    for (unsigned path = 0; path < 1U << DEPTH; path++) {
        if (path % 64 == 0)
            usleep(path ? 2000 : 300000);
        choose(path, DEPTH);
    }
    return 0;
}
