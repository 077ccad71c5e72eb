/* Things for `sonde probe` to find. With an argument, it waits for a line on its input first. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

long grand_total;
static volatile long sink;

static inline __attribute__((always_inline)) long squared(long value)
{
    return value * value + sink;
}

KEPT long scale(int count, unsigned long size, const char *label)
{
    sink = (unsigned char)label[0];
    return squared(count) + (long)size;
}

KEPT void begin_work(void)
{
    sink = 1;
}

KEPT void end_work(void)
{
    sink = 2;
}

KEPT long sum_up(int limit)
{
    long total = 0;

    for (int i = 0; i < limit; i++) {
        total += scale(i - 2, 2048UL * i, i % 2 ? "odd" : "even\033");
        grand_total = total; /* the probed line */
    }
    return total;
}

KEPT void nap(void)
{
    usleep(2000);
    sink = 3;
}

static void *work(void *unused)
{
    begin_work();
    nap();
    end_work();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 1 && argv[1][0] && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
        return 1;
    end_work();
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    printf("%ld\n", sum_up(5));

    void *volatile block = malloc(123457);
    free(block);
    return 0;
}
// build: -O0
