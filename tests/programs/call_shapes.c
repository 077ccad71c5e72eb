/*
 * Calls libraries in the shapes that compilers give to calls. The tests build it with each link
 * mode, and it prints the counts that they should find.
 */
// build: -fno-builtin
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROUNDS 100
#define KEPT __attribute__((noinline))

static const char *volatile text = "12345";
static volatile long sink;
static long comparisons;

/* With its address taken, a function's stub moves to .plt.got, or becomes its address. */
static size_t (*volatile never_called)(const char *, const char *);

KEPT static unsigned long tail_call(const char *digits)
{
    return strtoul(digits, NULL, 10);
}

KEPT static void conditional_tail_call(unsigned seed)
{
    if (seed % 4 == 0)
        srand(seed);
}

/* A whole function that looks just like a PLT stub under -fno-plt. */
KEPT static pid_t only_a_jump(void)
{
    return getppid();
}

static int compare(const void *left, const void *right)
{
    comparisons++;
    return strcmp(left, right) < 0 ? -1 : 1;
}

int main(void)
{
    char words[][2] = {"d", "b", "e", "a", "c"};
    pid_t (*volatile own_function)(void) = only_a_jump;
    volatile int rounds = ROUNDS;

    never_called = strspn;
    for (int i = 0; i < rounds; i++) {
        sink += strlen(text);
        sink += memcmp(text, "123", 3) == 0;
        sink += strspn(text, "12");
        sink += tail_call(text);
        sink += own_function();
        conditional_tail_call(i);
    }
    qsort(words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
    printf("strlen %1$d memcmp %1$d strspn %1$d strtoul %1$d getppid %1$d srand %2$d qsort 1 "
           "strcmp %3$ld printf 1 exit 1\n",
           ROUNDS, ROUNDS / 4, comparisons);
    exit(0);
}
