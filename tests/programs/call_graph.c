// build: -O0
/* Calls of each shape. The argument picks `threads`, `fork`, `wait` or `time`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define THREADS 4

static volatile long sink;

KEEP static void leaf(void)
{
    sink++;
}

KEEP static void recurse(int depth)
{
    leaf();
    if (depth)
        recurse(depth - 1);
}

static void pong(int depth);

KEEP static void ping(int depth)
{
    if (depth)
        pong(depth - 1);
}

KEEP static void pong(int depth)
{
    leaf();
    if (depth)
        ping(depth - 1);
}

KEEP static void pointed_at(void)
{
    leaf();
}

KEEP static int compare(const void *left, const void *right)
{
    leaf();
    return *(const int *)left - *(const int *)right;
}

KEEP static void *work(void *unused)
{
    void (*volatile pointers[])(void) = {pointed_at, leaf};
    int numbers[] = {5, 3, 8, 1, 9, 2, 7};

    recurse(4);
    recurse(3);
    ping(5);
    pong(2);
    for (int i = 0; i < 101; i++)
        pointers[i % 2]();
    qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
    return unused;
}

KEEP static void expensive(void)
{
    for (long i = 0; i < 200000000; i++)
        sink++;
}

KEEP static void jumped_to(void)
{
    sink += 2;
}

/* With optimization these end in tail calls. */
KEEP static void jumps(void)
{
    sink += 3;
    jumped_to();
}

KEEP static void jumps_twice(void)
{
    sink += 4;
    jumps();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    void (*volatile pointer)(void) = jumps;
    pthread_t threads[THREADS] = {0};

    if (strcmp(mode, "wait") == 0 && getchar() == EOF)
        return 1;
    if (strcmp(mode, "fork") == 0) {
        if (fork() == 0)
            expensive();
        wait(NULL);
    }
    if (strcmp(mode, "time") == 0) {
        for (int i = 0; i < 2000000; i++)
            leaf();
        expensive();
    }
    for (int i = 0; strcmp(mode, "threads") == 0 && i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; strcmp(mode, "threads") == 0 && i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 10; i++) {
        jumps_twice();
        pointer();
    }
    work(NULL);
    return 0;
}
