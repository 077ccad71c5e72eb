#include <errno.h>
#include <stdint.h>
#include <sys/select.h>

#include "cases.h"

static void plain_select(void)
{
    struct timeval none = {}, some = {5, 6};
    uint64_t in = 0x18, out = 0x18, except = 0x8, wide[3] = {0x1, 0x8000000000000001, 0xff};
    uint64_t full = UINT64_MAX;

    CALL(select, 5, &in, &out, &except, &none);
    CALL(select, 5, &in, NULL, NULL, &none);
    CALL(select, HIGH_BITS | 5, NULL, &out, NULL, NULL);
    CALL(select, 0, NULL, NULL, NULL, &none);
    CALL(select, 0, &out, BAD, NULL, &none);
    CALL(select, -1, &out, BAD, NULL, &none);
    CALL(select, 5, BAD, BAD, BAD, BAD);
    FAKE(7, select, 131, wide, wide, wide, &some);
    FAKE(1, select, 131, wide, wide, wide, NULL);
    FAKE(64, select, 64, AT_EDGE(full), NULL, NULL, NULL);
    FAKE(1, select, 65, AT_EDGE(full), &in, NULL, BAD);
    FAKE(1, select, 5, &in, BAD, NULL, &some);
    FAKE(1, select, 5, &in, NULL, NULL, NULL);
    FAKE(-EINTR, select, 5, &out, NULL, NULL, &some);
}

static void select_with_mask(void)
{
    struct timespec none = {}, some = {5, 6};
    uint64_t in = 0x18, out = 0x18, mask = 0x10002;
    struct {
        void *mask;
        size_t size;
    } masks[] = {{&mask, 8}, {NULL, 8}, {BAD, 8}, {&mask, 7}, {&mask, 4}, {&mask, -1UL}};

    CALL(pselect6, 5, &in, &out, NULL, NULL, NULL);
    CALL(pselect6, 5, BAD, NULL, NULL, BAD, BAD);
    FAKE(2, pselect6, 5, &out, &out, &out, &some, masks);
    for (size_t i = 0; i < sizeof(masks) / sizeof(masks[0]); i++)
        CALL(pselect6, 0, NULL, NULL, NULL, &none, &masks[i]);
}

void run_cases(void)
{
    int ends[2];

    CALL(pipe, ends);
    plain_select();
    select_with_mask();
}
