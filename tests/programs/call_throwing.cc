// Leaves library calls by a throw and by longjmp, which a return probe would not survive.
// build: -fno-builtin -U_FORTIFY_SOURCE
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <stdexcept>
#include <unistd.h>

static const int rounds = 50;
static std::jmp_buf escape;
static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

static int throwing(const void *, const void *)
{
    Guard guard;

    throw std::runtime_error("from a callback");
}

static int jumping(const void *, const void *)
{
    std::longjmp(escape, 1);
}

__attribute__((noinline)) static void sort_with(int (*compare)(const void *, const void *))
{
    int numbers[] = {2, 1};

    std::qsort(numbers, 2, sizeof(*numbers), compare);
}

__attribute__((noinline)) static int jump_out()
{
    if (setjmp(escape))
        return 1;
    sort_with(jumping);
    return 0;
}

int main()
{
    int caught = 0, jumped = 0;

    for (int i = 0; i < rounds; i++) {
        try {
            sort_with(throwing);
        } catch (const std::runtime_error &) {
            caught++;
        }
        try {
            std::locale missing("no such locale");
        } catch (const std::runtime_error &) {
            caught++;
        }
        jumped += jump_out();
    }
    usleep(1);
    std::printf("caught %d jumped %d destroyed %d\n", caught, jumped, destroyed);
}
