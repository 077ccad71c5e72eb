#include <signal.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>

#include "cases.h"

static void interval_timers(void)
{
    struct itimerval timer = {{1, 2}, {3000, 4}}, old;

    FAKE(7, alarm, HIGH_BITS | 5);
    FAKE(0, alarm, -1);
    for (int which = -1; which < 4; which++)
        CALL(getitimer, which, &old);
    CALL(setitimer, ITIMER_VIRTUAL, &timer, &old);
    CALL(setitimer, 9, BAD, &old);
    FAKE(0, setitimer, ITIMER_REAL, NULL, patterned(&old, sizeof(old), 0x80));
}

static void creation(void)
{
    struct sigevent event = {.sigev_signo = SIGUSR1, .sigev_notify = SIGEV_NONE};
    int id = 5;

    FAKE(0, timer_create, CLOCK_MONOTONIC, &event, &id);
    FAKE(0, timer_create, -6, NULL, BAD);
    CALL(timer_create, 99, BAD, &id);
    FAKE(0, timer_create, 0, at_edge(&event, 32), &id);
    patterned(&event, sizeof(event), 0x80);
    for (int notify = -1; notify < 6; notify++) {
        event.sigev_notify = notify;
        event.sigev_signo = SIGALRM;
        FAKE(0, timer_create, CLOCK_REALTIME, &event, &id);
        event.sigev_signo = -1;
        FAKE(0, timer_create, CLOCK_REALTIME, &event, &id);
    }
}

static void settings(void)
{
    struct itimerspec timer = {{1, 2}, {3000, 4}}, old;

    patterned(&old, sizeof(old), 0x80);
    FAKE(0, timer_settime, 1, TIMER_ABSTIME, &timer, &old);
    CALL(timer_settime, -1, -1, BAD, &old);
    CALL(timer_settime, HIGH_BITS, 2, NULL, NULL);
    FAKE(0, timer_gettime, 1, &old);
    CALL(timer_gettime, -1, &old);
    CALL(timer_getoverrun, -1);
    CALL(timer_delete, -1);

    long fd = CALL(timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    CALL(timerfd_create, -6, -1);
    CALL(timerfd_create, 99, 4);
    CALL(timerfd_gettime, fd, &old);
    CALL(timerfd_gettime, -1, &old);
    CALL(timerfd_settime, fd, 0, &timer, &old);
    CALL(timerfd_settime, fd, TFD_TIMER_ABSTIME, &timer, NULL);
    CALL(timerfd_settime, -1, -1, BAD, &old);
}

void run_cases(void)
{
    interval_timers();
    creation();
    settings();
}
