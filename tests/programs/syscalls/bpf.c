#include "cases.h"

void run_cases(void)
{
    for (int command = -1; command < 38; command++)
        FAKE(3, bpf, command, BAD, 64);
    FAKE(-22, bpf, HIGH_BITS, NULL, HIGH_BITS);
}
