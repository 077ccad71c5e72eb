#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <time.h>
#include <utime.h>

#include "cases.h"

#define SOME_DAY 1700000000
#define INTERRUPTED (-516) /* ERESTART_RESTARTBLOCK */

static void clocks(void)
{
    struct timespec time = {SOME_DAY, 5};
    struct timeval coarse = {SOME_DAY, 6};
    struct timezone zone = {-330, 1};

    for (int clock = -17; clock < 14; clock++)
        FAKE(0, clock_gettime, clock, &time);
    FAKE(0, clock_getres, HIGH_BITS | CLOCK_MONOTONIC, &time);
    CALL(clock_getres, CLOCK_MONOTONIC, NULL);
    CALL(clock_gettime, 99, &time);
    CALL(clock_gettime, CLOCK_REALTIME, BAD);
    FAKE(0, clock_settime, CLOCK_REALTIME, &time);
    FAKE(-1, clock_settime, -1, &((struct timespec){-1, -1}));
    FAKE(0, gettimeofday, &coarse, &zone);
    CALL(gettimeofday, BAD, &zone);
    FAKE(0, settimeofday, &coarse, &zone);
    FAKE(-1, settimeofday, NULL, BAD);
    FAKE(SOME_DAY, time, NULL);
    FAKE(SOME_DAY, time, &time.tv_sec);
    FAKE(0, time, &(time_t){0});
    FAKE(1L << 62, time, &(time_t){-1});
    CALL(time, BAD);
}

static void adjustments(void)
{
    struct timex state = {};

    for (int result = 0; result < 8; result++)
        FAKE(result, adjtimex, &state);
    FAKE(0, adjtimex, patterned(&state, sizeof(state), 0x80));
    state.modes = ADJ_OFFSET_SS_READ;
    state.status = -1;
    FAKE(5, clock_adjtime, CLOCK_REALTIME, &state);
    state.modes = ADJ_OFFSET | ADJ_STATUS;
    FAKE(-1, clock_adjtime, CLOCK_REALTIME, &state);
    FAKE(0, adjtimex, &state);
    FAKE(0, adjtimex, BAD);
    FAKE(-1, adjtimex, NULL);
}

static void sleeps(void)
{
    struct timespec brief = {0, 1}, left = {3, 4};

    CALL(nanosleep, &brief, &left);
    CALL(nanosleep, BAD, NULL);
    CALL(nanosleep, at_edge(&brief, 15), &left);
    CALL(clock_nanosleep, CLOCK_MONOTONIC, 0, &brief, &left);
    CALL(clock_nanosleep, CLOCK_REALTIME, TIMER_ABSTIME, &brief, NULL);
    CALL(clock_nanosleep, 99, -1, NULL, &left);
    CALL(clock_nanosleep, 99, 2, NULL, &left);
    FAKE(INTERRUPTED, nanosleep, &brief, &left);
    FAKE(INTERRUPTED, nanosleep, &brief, BAD);
    FAKE(-514, nanosleep, &brief, &left);
    FAKE(-4, nanosleep, &brief, &left);
    FAKE(INTERRUPTED, clock_nanosleep, CLOCK_MONOTONIC, 0, &brief, &left);
    FAKE(-514, clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &brief, &left);
    FAKE(-4, clock_nanosleep, CLOCK_MONOTONIC, 0, &brief, &left);
}

static void file_times(void)
{
    struct timespec fine[] = {{SOME_DAY, 5}, {0, 0}, {7, UTIME_NOW}, {-8, UTIME_OMIT},
                              {1, -1},       {0, 1}, {1L << 62, 0},  {-1, 999999999}};
    struct timeval coarse[] = {{SOME_DAY, 5}, {0, 0}, {1, 1000000}, {-1, 0}};

    CALL(creat, "file", 0600);
    CALL(utime, "file", &((struct utimbuf){SOME_DAY, 0}));
    CALL(utime, "file", NULL);
    CALL(utime, BAD, BAD);
    CALL(utimes, "file", coarse);
    CALL(utimes, "file", coarse + 2);
    CALL(utimes, NULL, AT_EDGE(coarse[0]));
    CALL(futimesat, AT_FDCWD, "file", coarse);
    CALL(futimesat, 3, NULL, NULL);
    for (int i = 0; i < 8; i += 2)
        CALL(utimensat, AT_FDCWD, "file", fine + i, 0);
    CALL(utimensat, 3, NULL, NULL, AT_SYMLINK_NOFOLLOW);
    CALL(utimensat, -1, "", AT_EDGE(fine[0]), -1);
}

void run_cases(void)
{
    clocks();
    adjustments();
    sleeps();
    file_times();
}
