#include <linux/perf_event.h>

#include "cases.h"

/* With -v strace goes on to the later members, so these lines are stated. */
static void events(void)
{
    struct perf_event_attr faults = {
        PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE_VER7, PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 9, .disabled = 1,       .exclude_kernel = 1};
    struct perf_event_attr raw = {PERF_TYPE_RAW,
                                  1,
                                  0x3c,
                                  .sample_freq = 99,
                                  .sample_type = PERF_SAMPLE_IP,
                                  .read_format = 1UL << 40,
                                  .freq = 1,
                                  .precise_ip = 3,
                                  .mmap2 = 1};

    expect_line(
        "perf_event_open({type=PERF_TYPE_SOFTWARE, size=PERF_ATTR_SIZE_VER7, "
        "config=PERF_COUNT_SW_PAGE_FAULTS, sample_period=9, sample_type=0, read_format=0, "
        "disabled=1, exclude_kernel=1, precise_ip=0 /* arbitrary skid */, ...}, 0, -1, -1, 0) = 3");
    FAKE(3, perf_event_open, &faults, 0, -1, -1, 0);
    expect_line(
        "perf_event_open({type=PERF_TYPE_RAW, size=0x1 /* PERF_ATTR_SIZE_??? */, config=0x3c, "
        "sample_freq=99, sample_type=PERF_SAMPLE_IP, read_format=0x10000000000 /* PERF_FORMAT_??? "
        "*/, freq=1, precise_ip=3 /* must have 0 skid */, mmap2=1, ...}, 0, -1, -1, 0) = 3");
    FAKE(3, perf_event_open, &raw, 0, -1, -1, 0);
}

void run_cases(void)
{
    for (int command = -1; command < 38; command++)
        FAKE(3, bpf, command, BAD, 64);
    FAKE(-22, bpf, HIGH_BITS, NULL, HIGH_BITS);
    FAKE(3, perf_event_open, BAD, 0, -1, -1, 8);
    FAKE(-22, perf_event_open, NULL, -1, 1, 3, -1L);
    events();
}
