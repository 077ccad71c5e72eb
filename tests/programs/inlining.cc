// Spends its time in inlined functions. The tests also build it in many other ways.
#include <stdlib.h>
#include <time.h>

#define INLINED inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))
#define TIMES_8(code) code code code code code code code code

static volatile unsigned long sink;

// With --gc-sections its DWARF stays behind at address 0, and is long enough to cover real code.
void dropped()
{
    TIMES_8(TIMES_8(TIMES_8(sink = sink * 3 + 1; sink = sink * 5 + 1;)))
}

namespace shapes
{
template <typename T> struct Box {
    INLINED void shake(T times)
    {
        for (T i = 0; i < times; i++)
            sink = sink + i;
    }
};

namespace
{
struct Hidden {
    static INLINED void stir(int times)
    {
        Box<int>().shake(times);
        sink = 1;
    }
};
} // namespace

static INLINED void mix(int times)
{
    Hidden::stir(times);
    sink = 2;
}

CALLED void work(int times)
{
    mix(times);
    if (__builtin_expect(sink == 7, 0))
        abort();
}
} // namespace shapes

static INLINED void relay(int times)
{
    auto pass_on = [](int count) CALLED {
        shapes::work(count);
        shapes::mix(1);
    };

    pass_on(times);
    sink = 3;
}

int main(int argc, char **argv)
{
    long milliseconds = argc > 1 ? atol(argv[1]) : 0;

    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        relay(500000 + argc);
    return 0;
}
