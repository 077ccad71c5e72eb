/*
 * Threads that spend their time in known ways. With "all", each prints its name, id and two bounds
 * on its life, in microseconds. With "park", two threads block for good.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define NO_TAIL_CALL __asm__ volatile("")
#define LIFE_US 600000

struct role {
    const char *name;
    void (*step)(void);
    long delay_us, inner_us;
    pthread_t keeper;
    pid_t tid;
};

static long now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static KEPT void spin(long us)
{
    for (long end = now_us() + us; now_us() < end;)
        continue;
}

static KEPT void nap(void)
{
    usleep(20000);
    NO_TAIL_CALL;
}

static KEPT void burst(void)
{
    spin(100);
    usleep(200);
    NO_TAIL_CALL;
}

static void move_to_cpu(int index)
{
    cpu_set_t allowed, one;

    sched_getaffinity(getpid(), sizeof(allowed), &allowed);
    index %= CPU_COUNT(&allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
}

static KEPT void migrate(void)
{
    static int moves;

    move_to_cpu(moves++);
    spin(500);
    NO_TAIL_CALL;
}

static KEPT void compete(void)
{
    move_to_cpu(0);
    spin(10000);
    NO_TAIL_CALL;
}

static KEPT void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 1)
        descend(depth - 1);
    else
        nap();
    NO_TAIL_CALL;
}

static void nap_deep(void)
{
    descend(700);
}

static void *play(void *argument)
{
    struct role *role = argument;

    role->tid = gettid();
    prctl(PR_SET_NAME, role->name);

    long start = now_us();
    while ((role->inner_us = now_us() - start) < LIFE_US)
        role->step();
    return NULL;
}

static void *keep_time(void *argument)
{
    struct role *role = argument;
    pthread_t player;

    usleep(role->delay_us);

    long start = now_us();
    pthread_create(&player, NULL, play, role);
    pthread_join(player, NULL);
    /* A thread is joined early in its exit, and can be preempted before it is through. */
    while (tgkill(getpid(), role->tid, 0) == 0)
        usleep(100);
    printf("%s %d %ld %ld\n", role->name, role->tid, role->inner_us, now_us() - start);
    return NULL;
}

static KEPT void *park(void *name)
{
    prctl(PR_SET_NAME, name);
    pause();
    NO_TAIL_CALL;
    return NULL;
}

int main(int argc, char **argv)
{
    struct role roles[] = {
        {.name = "napper", .step = nap},
        {.name = "burster", .step = burst},
        {.name = "migrant", .step = migrate},
        {.name = "rival1", .step = compete},
        {.name = "rival2", .step = compete},
        {.name = "deep", .step = nap_deep},
        {.name = "late", .step = nap, .delay_us = LIFE_US},
    };
    const size_t count = sizeof(roles) / sizeof(*roles);
    pthread_t second;

    if (argc > 1 && strcmp(argv[1], "park") == 0) {
        pthread_create(&second, NULL, park, "second");
        park("first");
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        pthread_create(&roles[i].keeper, NULL, keep_time, &roles[i]);
    for (size_t i = 0; i < count; i++)
        pthread_join(roles[i].keeper, NULL);
    return 0;
}
