/* No terminal is needed: each request is faked, on memory that the case fills. */
#include <asm/ioctls.h>
#include <asm/termios.h>
#include <linux/serial.h>
#include <string.h>

#include "cases.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static void attributes(void)
{
    static const unsigned requests[] = {
        TCGETS,  TCSETS,  TCSETSW, TCSETSF,  TCGETA,   TCSETA,         TCSETAW,
        TCSETAF, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2, TIOCGLCKTRMIOS, TIOCSLCKTRMIOS,
    };
    struct termios2 cooked = {
        ICRNL | IXON, OPOST | ONLCR, B38400 | CS8 | CREAD, ISIG | ICANON | ECHO, 0, {3, 28, 127},
        9600,         38400};
    struct termios2 other = {};

    for (size_t i = 0; i < COUNT(requests); i++) {
        FAKE(0, ioctl, 9, requests[i], &cooked);
        CALL(ioctl, -1, requests[i], BAD);
    }
    for (size_t i = 0; i < 3; i++) {
        unsigned request = (unsigned[]){TCGETS, TCGETA, TCGETS2}[i];

        FAKE(0, ioctl, 9, request, memset(&other, 0, sizeof(other)));
        FAKE(0, ioctl, 9, request, memset(&other, 0xff, sizeof(other)));
        FAKE(0, ioctl, 9, request, patterned(&other, sizeof(other), 1));
    }
    other = (struct termios2){1 << 20, 1 << 20, B9600 << IBSHIFT | 1 << 29, 1 << 20};
    FAKE(0, ioctl, 9, TCSETS, &other);
}

static void others(void)
{
    static const unsigned requests[] = {
        TCSBRK,      TCXONC,      TCFLSH,      TIOCEXCL,    TIOCNXCL,      TIOCSCTTY,
        TIOCGPGRP,   TIOCSPGRP,   TIOCOUTQ,    TIOCSTI,     TIOCGWINSZ,    TIOCSWINSZ,
        TIOCMGET,    TIOCMBIS,    TIOCMBIC,    TIOCMSET,    TIOCGSOFTCAR,  TIOCSSOFTCAR,
        FIONREAD,    TIOCLINUX,   TIOCCONS,    TIOCGSERIAL, TIOCSSERIAL,   TIOCPKT,
        FIONBIO,     TIOCNOTTY,   TIOCSETD,    TIOCGETD,    TCSBRKP,       TIOCSBRK,
        TIOCCBRK,    TIOCGSID,    TIOCGRS485,  TIOCSRS485,  TIOCGPTN,      TIOCSPTLCK,
        TIOCGDEV,    TIOCSIG,     TIOCVHANGUP, TIOCGPKT,    TIOCGPTLCK,    TIOCGEXCL,
        TIOCGPTPEER, FIONCLEX,    FIOCLEX,     FIOASYNC,    TIOCSERCONFIG, TIOCSERGETLSR,
        TIOCMIWAIT,  TIOCGICOUNT, FIOQSIZE,
    };
    long memory[2] = {-2, -1};

    for (size_t i = 0; i < COUNT(requests); i++) {
        FAKE(0, ioctl, 9, requests[i], memory);
        CALL(ioctl, -1, HIGH_BITS | requests[i], 2);
    }
    FAKE(0, ioctl, 9, TCXONC, -1L);
    FAKE(0, ioctl, 9, TCFLSH, -1L);
}

void run_cases(void)
{
    attributes();
    others();
    CALL(ioctl, -1, _IO(0xe7, 0), 0);
    CALL(ioctl, -1, _IOR(0xe7, 1, int), BAD);
    CALL(ioctl, -1, _IOW(0xe7, 2, long), BAD);
    CALL(ioctl, -1, -1L, -1L);
    CALL(ioctl, -1, 0, 0);
}
