#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>

#include "cases.h"

#define OPEN(attributes) FAKE(3, perf_event_open, attributes, 0, -1, -1, 0)

static void each_kind(void)
{
    static const unsigned long configs[] = {0, 0x10102, 0x700000001, 0x12345678abcdef99};

    for (unsigned type = 0; type <= PERF_TYPE_MAX; type++) {
        for (size_t i = 0; i < sizeof(configs) / sizeof(configs[0]); i++) {
            struct perf_event_attr event = {type,         PERF_ATTR_SIZE_VER1,
                                            configs[i],   .bp_type = i * 3,
                                            .config1 = i, .config2 = 10 * i};

            OPEN(&event);
        }
    }
}

static void each_size(void)
{
    union {
        struct perf_event_attr event;
        char bytes[160];
    } filled;

    patterned(&filled, sizeof(filled), 1);
    filled.event.sample_type = -1;
    filled.event.use_clockid = 1;
    for (filled.event.size = 0; filled.event.size < sizeof(filled); filled.event.size += 4)
        OPEN(&filled);
    memset(&filled, 0xff, sizeof(filled));
    filled.event.size = PERF_ATTR_SIZE_VER7;
    OPEN(&filled);
    OPEN(at_edge(&filled, PERF_ATTR_SIZE_VER6));
    FAKE(-7, perf_event_open, &filled, 0, -1, -1, 0);
    memset(&filled, 0, sizeof(filled));
    OPEN(at_edge(&filled, PERF_ATTR_SIZE_VER0));
    filled.event.size = PERF_ATTR_SIZE_VER7;
    OPEN(&filled);
}

void run_cases(void)
{
    FAKE(3, perf_event_open, BAD, 0, -1, -1, 8);
    FAKE(-22, perf_event_open, NULL, -1, 1, 3, -1L);
    each_kind();
    each_size();
}
