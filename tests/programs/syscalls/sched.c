#include <linux/sched.h>
#include <linux/sched/types.h>
#include <time.h>

#include "cases.h"

static void policies(void)
{
    int priority = -5;

    for (int policy = -1; policy < 9; policy++) {
        FAKE(0, sched_setscheduler, 0, policy, &priority);
        FAKE(policy, sched_getscheduler, -1);
    }
    FAKE(0, sched_setscheduler, 0, SCHED_FIFO | SCHED_RESET_ON_FORK, BAD);
    FAKE(SCHED_RR | SCHED_RESET_ON_FORK, sched_getscheduler, 0);
    FAKE(0, sched_setparam, HIGH_BITS, &priority);
    FAKE(0, sched_getparam, 0, &priority);
    CALL(sched_getparam, -1, &priority);
    CALL(sched_get_priority_max, SCHED_FIFO);
    CALL(sched_get_priority_min, 99);
    FAKE(0, sched_rr_get_interval, 0, &((struct timespec){1, 2}));
    CALL(sched_rr_get_interval, -1, BAD);
    CALL(sched_yield);
}

static void attributes(void)
{
    static const unsigned sizes[] = {0, 1, 4, 47, 48, 52, 56, 64, 5000};
    static const unsigned long flags[] = {0, 1, 8, 0x10, 0x18, 0x20, 0x80, -1UL};
    struct sched_attr attribute[2];

    patterned(attribute, sizeof(attribute), 0x80);
    attribute->sched_policy = SCHED_DEADLINE;
    for (unsigned i = 0; i < sizeof(flags) / sizeof(flags[0]); i++) {
        attribute->size = sizeof(*attribute);
        attribute->sched_flags = flags[i];
        FAKE(0, sched_setattr, 0, attribute, 0);
        FAKE(0, sched_getattr, 0, attribute, sizeof(*attribute), 0);
    }
    attribute->sched_policy = -1;
    attribute->sched_flags = SCHED_FLAG_KEEP_POLICY;
    FAKE(0, sched_setattr, 0, attribute, 0);
    attribute->sched_flags = 1;
    for (unsigned i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
        attribute->size = sizes[i];
        FAKE(0, sched_setattr, 0, attribute, -1);
        FAKE(-7, sched_setattr, 0, attribute, 0);
        FAKE(0, sched_getattr, 0, attribute, sizes[i], -1);
    }
    attribute->size = 48;
    FAKE(0, sched_setattr, 0, at_edge(attribute, 48), 0);
    FAKE(0, sched_setattr, 0, at_edge(attribute, 47), 0);
    FAKE(0, sched_getattr, 0, attribute, 56, 0);
    CALL(sched_setattr, -1, BAD, 0);
    CALL(sched_setattr, -1, NULL, 0);
    CALL(sched_getattr, -1, attribute, 56, 0);
}

static void processors(void)
{
    unsigned long set[16] = {0x8000000000000f0d};
    unsigned cpu = 3, node = -1U;

    FAKE(0, sched_setaffinity, 0, 8, set);
    FAKE(0, sched_setaffinity, 0, HIGH_BITS | sizeof(set), set);
    FAKE(0, sched_setaffinity, 0, 1, set);
    FAKE(0, sched_setaffinity, 0, 0, set);
    FAKE(0, sched_setaffinity, 0, 8, set + 1);
    FAKE(0, sched_setaffinity, 0, 8, &(long){-1});
    FAKE(0, sched_setaffinity, -1, 8, BAD);
    FAKE(8, sched_getaffinity, 0, sizeof(set), set);
    FAKE(0, sched_getaffinity, 0, sizeof(set), set);
    CALL(sched_getaffinity, 0, sizeof(set), set);
    CALL(sched_getaffinity, -1, sizeof(set), set);
    FAKE(0, getcpu, &cpu, &node, NULL);
    FAKE(0, getcpu, NULL, BAD, BAD);
    CALL(getcpu, BAD, &node, NULL);
}

static void priorities(void)
{
    for (int which = -1; which < 5; which++) {
        FAKE(20, getpriority, which, -1);
        FAKE(0, setpriority, which, 2, -5);
        FAKE(0, ioprio_set, which, -1, which * 8192 + 4);
        FAKE(which * 8192 + 16384 + 7, ioprio_get, which, 0);
    }
    FAKE(0, ioprio_get, 1, 0);
    FAKE(0, ioprio_set, 1, 0, 0);
    CALL(ioprio_get, 99, 0);
}

void run_cases(void)
{
    policies();
    attributes();
    processors();
    priorities();
}
