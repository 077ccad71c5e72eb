/*
 * Usage: byte_loop CALLS [THREADS]. Makes that many one-byte reads and writes in each thread, and
 * prints the nanoseconds that they took. Several threads share one CPU, and so preempt each other.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 64

static long calls;
static int source, sink;

static void *copy_bytes(void *unused)
{
    char byte;

    for (long i = 0; i < calls; i += 2)
        if (read(source, &byte, 1) != 1 || write(sink, &byte, 1) != 1)
            err(1, "copy");
    return unused;
}

static void copy_in_threads(long count)
{
    pthread_t threads[MAX_THREADS];
    cpu_set_t one_cpu;

    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    if (count > MAX_THREADS || sched_setaffinity(0, sizeof(one_cpu), &one_cpu) < 0)
        errx(1, "cannot pin %ld threads", count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, copy_bytes, NULL))
            errx(1, "cannot start a thread");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    struct timespec start, end;

    if (argc < 2)
        errx(2, "usage: byte_loop CALLS [THREADS]");
    calls = strtol(argv[1], NULL, 10);
    source = open("/dev/zero", O_RDONLY);
    sink = open("/dev/null", O_WRONLY);

    clock_gettime(CLOCK_MONOTONIC, &start);
    if (argc > 2)
        copy_in_threads(strtol(argv[2], NULL, 10));
    else
        copy_bytes(NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec);
    return 0;
}
