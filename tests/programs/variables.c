/* Variables of many kinds, for probes and watchpoints. With an argument it first reads a byte. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum colour {
    RED = -1,
    GREEN,
    BLUE = 200
};

struct pair {
    long first;
    int second;
};

struct node {
    struct node *next;
    short weights[3];
    int small : 5;
    unsigned wide : 13;
    char label[8];
};

struct node tail = {NULL, {4, -5, 6}, -3, 4097, "tail"}, head = {&tail, {1, 2, 3}, 7, 9, "head"};
volatile int counter = 7;
volatile long from_pipe;
static volatile unsigned char level = 250;
__thread int per_thread;
volatile long sink;

static inline __attribute__((always_inline)) long twice(long number)
{
    sink = number; /* inlined line */
    return 2 * number;
}

__attribute__((noinline)) long mixed(signed char tiny, double real, struct pair pair,
                                     const char *text, enum colour colour, bool flag, long stacked)
{
    return tiny + (long)real + pair.first + pair.second + *text + colour + flag + stacked;
}

__attribute__((noinline)) long walk(struct node *node, int limit)
{
    long total = 0;

    for (int i = 0; i < limit; i++) {
        /* line without code */
        sink = total; /* loop line */
        total += twice(total) + node->next->weights[1];
        level++;
    }
    return twice(total) + node->small + limit;
}

static void *bump(void *unused)
{
    counter += 10; /* watched line */
    return unused;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    pthread_t thread;
    int ends[2];

    counter = -1;
    if (argc > 1 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
        return 1;
    sink = mixed(-2, argc, (struct pair){-30, 40}, head.label, RED, true, -70);
    sink = walk(&head, 3 + (argc > 9));
    pthread_create(&thread, NULL, bump, NULL);
    pthread_join(thread, NULL);
    if (!fork()) {
        counter = 100;
        _exit(0);
    }
    wait(NULL);
    bump(NULL);
    return pipe(ends) || write(ends[1], "A", 1) != 1 || read(ends[0], (void *)&from_pipe, 1) != 1;
}
