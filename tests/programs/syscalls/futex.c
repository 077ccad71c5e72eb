#include <linux/futex.h>
#include <stdint.h>
#include <time.h>

#include "cases.h"

static uint32_t words[2];

static void every_operation(void)
{
    struct timespec timeout = {1, 2};

    for (int command = 0; command < 16; command++) {
        for (int flags = 0; flags < 512; flags += FUTEX_PRIVATE_FLAG) {
            FAKE(0, futex, words, HIGH_BITS | command | flags, -3, &timeout, words + 1,
                 FUTEX_BITSET_MATCH_ANY);
        }
    }
    CALL(futex, NULL, 0x200, HIGH_BITS, 0, 0, HIGH_BITS);
    CALL(futex, NULL, -1, 1, 2, 3, 4);
}

static void operands(void)
{
    CALL(futex, words, FUTEX_WAIT_PRIVATE, 1, NULL);
    CALL(futex, words, FUTEX_WAIT, 0, &((struct timespec){0, 1}));
    CALL(futex, words, FUTEX_WAIT, 0, &((struct timespec){-1, -1}));
    CALL(futex, BAD, FUTEX_WAIT, 0, BAD);
    CALL(futex, words, FUTEX_WAKE_PRIVATE, INT32_MAX);
    CALL(futex, words, FUTEX_WAKE_BITSET, 1, 0, 0, 0);
    CALL(futex, words, FUTEX_WAKE_BITSET, 1, 0, 0, HIGH_BITS | 5);
    CALL(futex, words, FUTEX_CMP_REQUEUE, 1, HIGH_BITS | 2, NULL, HIGH_BITS | 3);
    for (unsigned kind = 0; kind < 16; kind++)
        FAKE(0, futex, words, FUTEX_WAKE_OP, 1, 2, words + 1, FUTEX_OP(kind, kind, kind, 2 * kind));
}

static void vectors(void)
{
    struct futex_waitv waiters[130] = {
        {1, (uintptr_t)words, FUTEX_32},
        {-1ULL, 0, FUTEX_32 | FUTEX_PRIVATE_FLAG, 7},
        {0, 1, -1U},
        {0, 1, FUTEX_PRIVATE_FLAG},
        {0, 1, 0x100},
        {0, 1, 1},
    };

    CALL(futex_waitv, waiters, 1, 0, &((struct timespec){1, 2}), CLOCK_MONOTONIC);
    CALL(futex_waitv, waiters, HIGH_BITS | 7, 5, NULL, 99);
    CALL(futex_waitv, waiters, 130, 0, BAD, 0);
    CALL(futex_waitv, waiters, 0, 0, NULL, 0);
    CALL(futex_waitv, AT_EDGE(waiters[0]), 2, 0, NULL, 0);
    CALL(futex_waitv, BAD, 1, 0, NULL, -1);
}

static void robust_lists(void)
{
    static struct robust_list_head list = {{&list.list}};
    void *head;
    size_t size;

    CALL(set_robust_list, NULL, -1L);
    CALL(get_robust_list, 0, &head, &size);
    CALL(set_robust_list, &list, sizeof(list));
    CALL(get_robust_list, HIGH_BITS, &head, &size);
    CALL(get_robust_list, -1, &head, &size);
    FAKE(0, get_robust_list, 0, BAD, NULL);
}

void run_cases(void)
{
    every_operation();
    operands();
    vectors();
    robust_lists();
}
