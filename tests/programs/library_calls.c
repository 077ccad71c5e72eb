/* Makes five library calls, argv[1] times over, and prints the nanoseconds that took. */
// build: -fno-builtin -U_FORTIFY_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TEXT_SIZE 32

static long long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    /* Not strtol, whose count should be the loop's alone. */
    long rounds = argc > 1 ? (long)strtoul(argv[1], NULL, 10) : 1;
    long wrong = 0;
    long long start = now_ns();

    for (long i = 0; i < rounds; i++) {
        char *text = malloc(TEXT_SIZE);

        if (!text)
            return 1;

        size_t length = snprintf(text, TEXT_SIZE, "%ld", i);
        wrong += strtol(text, NULL, 10) != i;
        wrong += strlen(text) != length;
        free(text);
    }
    printf("%lld\n", now_ns() - start);
    return wrong != 0;
}
