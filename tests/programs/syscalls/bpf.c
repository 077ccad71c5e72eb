#include "cases.h"

void run_cases(void)
{
    for (int command = -1; command < 38; command++)
        FAKE(3, bpf, command, BAD, 64);
    FAKE(-22, bpf, HIGH_BITS, NULL, HIGH_BITS);
    FAKE(3, perf_event_open, BAD, 0, -1, -1, 8);
    FAKE(-22, perf_event_open, NULL, -1, 1, 3, -1L);
}
