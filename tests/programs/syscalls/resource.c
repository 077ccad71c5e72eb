#include <sys/resource.h>
#include <sys/times.h>

#include "cases.h"

static void limits(void)
{
    struct rlimit limits[] = {{0, 1024}, {2048, 2049}, {-1UL, -1024UL}, {1UL << 63, -2UL}};

    for (int resource = -1; resource < 18; resource++)
        FAKE(0, getrlimit, resource, limits);
    for (int i = 0; i < 4; i++) {
        FAKE(0, setrlimit, RLIMIT_STACK, limits + i);
        FAKE(0, prlimit64, 0, RLIMIT_AS, limits + i, limits + 3 - i);
    }
    CALL(setrlimit, HIGH_BITS | RLIMIT_CORE, &(struct rlimit){});
    CALL(prlimit64, HIGH_BITS, RLIMIT_CORE, NULL, limits);
    CALL(prlimit64, -1, 99, BAD, limits);
    CALL(getrlimit, RLIMIT_CORE, BAD);
    CALL(setrlimit, RLIMIT_CORE, at_edge(limits, 15));
}

static void usage(void)
{
    struct rusage used;

    patterned(&used, sizeof(used), 0x70);
    for (int who = -3; who < 3; who++)
        FAKE(0, getrusage, who, &used);
    CALL(getrusage, 99, &used);
    CALL(getrusage, RUSAGE_SELF, NULL);
    FAKE(12345, times, &((struct tms){0, 1, 250, -1}));
    FAKE(0, times, NULL);
    CALL(times, BAD);
}

void run_cases(void)
{
    limits();
    usage();
}
