#include <stdint.h>
#include <sys/epoll.h>
#include <time.h>

#include "cases.h"

#define MANY 40

static void control(int epoll, int fd)
{
    struct epoll_event event = {EPOLLOUT, {.u64 = 0x100000007}};

    CALL(epoll_ctl, epoll, EPOLL_CTL_ADD, fd, &event);
    CALL(epoll_ctl, epoll, HIGH_BITS | EPOLL_CTL_MOD, fd, AT_EDGE(event));
    CALL(epoll_ctl, epoll, EPOLL_CTL_DEL, -1, &event);
    CALL(epoll_ctl, epoll, EPOLL_CTL_DEL, -1, NULL);
    CALL(epoll_ctl, epoll, EPOLL_CTL_ADD, fd, BAD);
    CALL(epoll_ctl, -1, 9, fd, (&(struct epoll_event){-1U, {.u64 = -1UL}}));
    CALL(epoll_ctl, -1, 0, fd, (&(struct epoll_event){0x800}));
}

static void wait_for_events(int epoll)
{
    struct epoll_event events[MANY] = {};
    struct timespec timeout = {1, 2};
    uint64_t mask = 0x10002;

    CALL(epoll_wait, epoll, events, MANY, -1);
    CALL(epoll_wait, epoll, events, -1, HIGH_BITS);
    CALL(epoll_wait, epoll, BAD, 1, 0);
    FAKE(0, epoll_wait, epoll, events, MANY, 5);
    FAKE(MANY, epoll_wait, epoll, events, MANY, 5);
    FAKE(2, epoll_wait, epoll, AT_EDGE(events[0]), 2, 5);
    CALL(epoll_pwait, epoll, events, 1, 0, &mask, 8);
    CALL(epoll_pwait, epoll, events, 1, 0, NULL, 8);
    CALL(epoll_pwait, epoll, events, 1, 0, &mask, 7);
    CALL(epoll_pwait, -1, events, 1, 0, &mask, 8);
    CALL(epoll_pwait, epoll, events, 1, 0, BAD, 8);
    CALL(epoll_pwait2, epoll, events, 1, &timeout, &mask, 8);
    CALL(epoll_pwait2, -1, events, 1, &timeout, &mask, 8);
    CALL(epoll_pwait2, epoll, NULL, 1, BAD, BAD, -1L);
}

void run_cases(void)
{
    int epoll = (int)CALL(epoll_create1, EPOLL_CLOEXEC);
    int ends[2];

    CALL(pipe, ends);
    CALL(epoll_create1, 0);
    CALL(epoll_create1, 1);
    CALL(epoll_create1, -1L);
    CALL(epoll_create, 1);
    CALL(epoll_create, -1L);
    control(epoll, ends[1]);
    wait_for_events(epoll);
}
