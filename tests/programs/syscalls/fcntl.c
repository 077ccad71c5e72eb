#include <fcntl.h>
#include <signal.h>
#include <stdint.h>

#include "cases.h"

/* The C library has no names for these. */
enum {
    GETLK64 = 12,
    SETLK64,
    SETLKW64,
    GETOWNER_UIDS = 17,
    CANCELLK = 1029
};

static void flags(int fd)
{
    static const int pairs[][2] = {
        {F_GETFD, F_SETFD},           {F_GETFL, F_SETFL},       {F_GETOWN, F_SETOWN},
        {F_GETSIG, F_SETSIG},         {F_GETLEASE, F_SETLEASE}, {F_GET_SEALS, F_ADD_SEALS},
        {F_GETPIPE_SZ, F_SETPIPE_SZ},
    };
    static const long values[] = {0, 1, 2, 0x40, 0x7fffffff, (long)HIGH_BITS | 1};

    for (size_t i = 0; i < sizeof(pairs) / sizeof(pairs[0]); i++) {
        CALL(fcntl, fd, pairs[i][0]);
        CALL(fcntl, -1, HIGH_BITS | pairs[i][0], BAD);
        for (size_t j = 0; j < sizeof(values) / sizeof(values[0]); j++) {
            CALL(fcntl, -1, pairs[i][1], values[j]);
            if (values[j] >= 0)
                FAKE(values[j], fcntl, fd, pairs[i][0]);
        }
    }
    CALL(fcntl, fd, F_DUPFD, 10);
    CALL(fcntl, fd, F_DUPFD_CLOEXEC, 0);
    CALL(fcntl, -1, F_DUPFD, -1L);
    CALL(fcntl, -1, F_NOTIFY, -1L);
    CALL(fcntl, -1, F_NOTIFY, 0x100);
}

static void locks(int fd)
{
    static const int commands[] = {F_GETLK,     F_SETLK,     F_SETLKW,
                                   F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW};

    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
        struct flock lock = {F_WRLCK, SEEK_SET, (long)i * 10, 5};

        CALL(fcntl, fd, commands[i], &lock);
        CALL(fcntl, -1, commands[i], &lock);
        FAKE(0, fcntl, fd, commands[i], patterned(&lock, sizeof(lock), 0x80));
        FAKE(0, fcntl, fd, commands[i], BAD);
        FAKE(0, fcntl, fd, commands[i], NULL);
    }
}

static void others(int fd)
{
    static const int commands[] = {
        GETLK64,       SETLK64,       SETLKW64,           GETOWNER_UIDS,      CANCELLK, 99,
        F_GET_RW_HINT, F_SET_RW_HINT, F_GET_FILE_RW_HINT, F_SET_FILE_RW_HINT, -1,
    };
    struct f_owner_ex owner = {F_OWNER_PID, 2};
    uint64_t words[4] = {2};

    CALL(fcntl, fd, F_SETOWN_EX, &owner);
    CALL(fcntl, fd, F_GETOWN_EX, &owner);
    CALL(fcntl, fd, F_SETOWN_EX, patterned(&owner, sizeof(owner), 0x80));
    CALL(fcntl, fd, F_GETOWN_EX, BAD);
    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
        FAKE(0, fcntl, fd, commands[i], words);
        CALL(fcntl, -1, commands[i], 0);
    }
}

void run_cases(void)
{
    int fd = (int)CALL(open, "file", O_RDWR | O_CREAT, 0600);

    flags(fd);
    locks(fd);
    others(fd);
}
