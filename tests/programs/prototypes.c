/* Calls functions of the C library, and its own, with arguments of many kinds. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, visibility("default"), used))
/* Keeps the compiler from working a call out, or putting another in its place. */
#define HIDDEN(value)                                                                              \
    ({                                                                                             \
        __typeof__((value) + 0) hidden_ = (value);                                                 \
        __asm__ volatile("" : "+r"(hidden_));                                                      \
        hidden_;                                                                                   \
    })

enum colour {
    RED,
    GREEN
};

struct item {
    int count;
    const char *name;
};

static volatile long sink;

TRACED const char *own_mixed(double scale, struct item item, enum colour colour, bool is_on,
                             const char *text, char letter, int last)
{
    sink = (long)scale + HIDDEN(&item)->count + colour + is_on + letter + last;
    return HIDDEN(text) + 1;
}

TRACED int own_fill(const struct item *item, int *numbers, int count)
{
    for (int i = 0; i < count; i++)
        numbers[i] = item->count + i;
    return HIDDEN(count);
}

int main(void)
{
    struct item item = {HIDDEN(7), HIDDEN("seven")};
    char text[64];
    int numbers[3];

    sink = (long)getenv(HIDDEN("NO_SUCH_VARIABLE"));
    sink = snprintf(text, HIDDEN(sizeof(text)), HIDDEN("%d %.1f %.*s %c %s %lx"), -1, 0.5, 2, "abc",
                    'x', "far", 255UL);
    sink = (long)fwrite(HIDDEN("abcdef"), HIDDEN(2UL), HIDDEN(2UL), stdout);
    sink = open(HIDDEN("/no/such/file"), O_WRONLY | O_CREAT, 0600);
    sink = write(-1, HIDDEN((const char *)8), HIDDEN(3UL));
    sink = (long)own_mixed((double)sink, item, HIDDEN(GREEN), HIDDEN(1), HIDDEN("text"),
                           (char)HIDDEN('q'), HIDDEN(-5));
    sink = own_fill(&item, numbers, HIDDEN(3));
    return 0;
}
