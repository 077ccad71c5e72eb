/* Every i386 call, through int 0x80. Structures are not compared, so their pointers lead nowhere.
 */
#include <stdint.h>

#include "cases.h"

enum {
    RESTART_SYSCALL = 0,
    OLD_SELECT = 82,
    OLD_MMAP = 90,
    IPC = 117,
    SIGRETURN = 119,
    CLONE = 120,
    LLSEEK = 140,
    RT_SIGRETURN = 173,
    SEMGET = 393,
    MSGGET = 399,
    FUTEX_TIME64 = 422,
    LAST_KNOWN_TO_STRACE = 450,
};

static long low(const void *bytes, size_t size)
{
    return (long)at_edge(bytes, size);
}

static void every_number(void)
{
    fake_result(-22);
    for (long number = RESTART_SYSCALL + 1; number <= LAST_KNOWN_TO_STRACE; number++) {
        /* strace reads the mask from the signal frame. */
        if (number == SIGRETURN)
            expect_line("sigreturn() = -1 EINVAL (Invalid argument)");
        if (number == RT_SIGRETURN)
            expect_line("rt_sigreturn() = -1 EINVAL (Invalid argument)");
        /* strace runs unknown flags and the mode together here, into one wrong number. */
        if (number == SEMGET || number == MSGGET)
            fake_call_32(number, 0x80010001, 01600, 01600, 0, 0, 0);
        else if (number == IPC) /* test_strace_32bit.py has the calls that it stands for */
            fake_call_32(number, 99, 1, 2, 3, 4, 5);
        else
            fake_call_32(number, 0x80010001, 0x80020002, 0x80030003, 0x80040004, 0x80050005,
                         0x80060006);
    }
    fake_call_32(FUTEX_TIME64, 0x1000, 0x7f, 1, 2, 3, 4);
}

static void with_memory(void)
{
    uint32_t mapping[] = {0, 4096, 3, 0x22, -1, 0x1000}, selecting[] = {0, 0, 0, 0, 0};
    uint64_t position = 1UL << 40;
    int child = 7;

    fake_result(0x7000);
    fake_call_32(OLD_MMAP, low(mapping, sizeof(mapping)), 0, 0, 0, 0, 0);
    fake_result(0);
    fake_call_32(OLD_SELECT, low(selecting, sizeof(selecting)), 0, 0, 0, 0, 0);
    fake_result(0);
    fake_call_32(LLSEEK, 3, 0x100, 5, low(&position, sizeof(position)), 1, 0);
    fake_result(7);
    fake_call_32(CLONE, 0x1180011, 0x1000, low(&child, sizeof(child)), 0x2000, 0x3000, 0);
}

void run_cases(void)
{
    every_number();
    with_memory();
}
