/* Spins in a copy of its own code at a fixed address, as a JIT compiler would. It writes no map. */
// build: -O0 -fno-omit-frame-pointer
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define CODE_ADDRESS 0x10000000
#define CODE_SIZE 4096

extern const char __start_copied[], __stop_copied[];

__attribute__((section("copied"), used)) static void spin(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        ;
}

int main(void)
{
    void *code = mmap((void *)CODE_ADDRESS, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

    if (code == MAP_FAILED)
        return 1;
    memcpy(code, __start_copied, __stop_copied - __start_copied);
    /* Under emulation, sonde takes seconds to open the binaries that came before this one. */
    while (clock() < CLOCKS_PER_SEC * (getenv("SONDE_TEST_VM") ? 40 : 3) / 10)
        ((void (*)(void))code)();
    return 0;
}
