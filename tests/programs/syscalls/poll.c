#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <time.h>

#include "cases.h"

#define MANY 40

static void plain_poll(struct pollfd *few)
{
    struct pollfd many[MANY];

    CALL(poll, few, 3, -1);
    CALL(poll, few, 1, 1);
    CALL(poll, few, HIGH_BITS | 2, HIGH_BITS);
    CALL(poll, few, 0, 0);
    CALL(poll, NULL, 0, 0);
    CALL(poll, NULL, 1, 0);
    CALL(poll, BAD, 1, 0);
    FAKE(1, poll, BAD, 1, 0);
    FAKE(1, poll, NULL, 1, 0);
    FAKE(1, poll, few, 0, 0);
    FAKE(1, poll, few, 1, 0);
    FAKE(1, poll, at_edge(few, 2 * sizeof(*few)), 3, 0);
    FAKE(1, poll, (&(struct pollfd){-1, -1, -1}), 1, 0);
    FAKE(1, poll, (&(struct pollfd){9, -1, 0x800}), 1, 0);

    for (int i = 0; i < MANY; i++)
        many[i] = (struct pollfd){4, POLLOUT};
    /* strace cuts the list of ready entries at 1,024 characters, even with -v. sonde does not. */
    CALL(poll, many, MANY / 2, 0);
    for (int i = 0; i < MANY - 2; i++)
        many[i] = (struct pollfd){3, POLLIN};
    CALL(poll, many, MANY, 0);
}

static void poll_with_mask(struct pollfd *few)
{
    struct timespec none = {}, some = {5, 6};
    uint64_t mask = 0x10002;

    CALL(ppoll, few, 3, NULL, NULL, 8);
    CALL(ppoll, few, 1, &none, &mask, 8);
    CALL(ppoll, few, 2, &none, &mask, 8);
    CALL(ppoll, few, 2, &none, &mask, 7);
    CALL(ppoll, few, 2, &none, &mask, 4);
    CALL(ppoll, BAD, 2, BAD, BAD, -1L);
    FAKE(1, ppoll, few, 2, &some, &mask, 8);
    FAKE(1, ppoll, few, 2, BAD, BAD, 8);
    FAKE(1, ppoll, NULL, 0, &some, NULL, 0);
    FAKE(-EINTR, ppoll, few, 2, &some, &mask, 8);
}

void run_cases(void)
{
    struct pollfd few[] = {{3, POLLIN | POLLPRI}, {4, POLLOUT}, {-1, POLLIN}};
    int ends[2];

    CALL(pipe, ends);
    plain_poll(few);
    poll_with_mask(few);
}
