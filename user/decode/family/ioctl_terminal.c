/* Terminal ioctls, on the kernel's termios rather than the C library's. */
#include <asm/ioctls.h>
#include <asm/termios.h>

#include "decode/family/ioctl.h"

static const struct constants input_modes =
    CONSTANTS(NULL, SYM(IGNBRK), SYM(BRKINT), SYM(IGNPAR), SYM(PARMRK), SYM(INPCK), SYM(ISTRIP),
              SYM(INLCR), SYM(IGNCR), SYM(ICRNL), SYM(IUCLC), SYM(IXON), SYM(IXANY), SYM(IXOFF),
              SYM(IMAXBEL), SYM(IUTF8));

static const struct constants output_modes = CONSTANTS(
    NULL, SYM_IN(NLDLY, NL0), SYM_IN(NLDLY, NL1), SYM_IN(CRDLY, CR0), SYM_IN(CRDLY, CR1),
    SYM_IN(CRDLY, CR2), SYM_IN(CRDLY, CR3), SYM_IN(TABDLY, TAB0), SYM_IN(TABDLY, TAB1),
    SYM_IN(TABDLY, TAB2), SYM_IN(TABDLY, XTABS), SYM_IN(BSDLY, BS0), SYM_IN(BSDLY, BS1),
    SYM_IN(VTDLY, VT0), SYM_IN(VTDLY, VT1), SYM_IN(FFDLY, FF0), SYM_IN(FFDLY, FF1), SYM(OPOST),
    SYM(OLCUC), SYM(ONLCR), SYM(OCRNL), SYM(ONOCR), SYM(ONLRET), SYM(OFILL), SYM(OFDEL));

static const struct constants control_modes = CONSTANTS(
    NULL, SYM_IN(CBAUD, B0), SYM_IN(CBAUD, B50), SYM_IN(CBAUD, B75), SYM_IN(CBAUD, B110),
    SYM_IN(CBAUD, B134), SYM_IN(CBAUD, B150), SYM_IN(CBAUD, B200), SYM_IN(CBAUD, B300),
    SYM_IN(CBAUD, B600), SYM_IN(CBAUD, B1200), SYM_IN(CBAUD, B1800), SYM_IN(CBAUD, B2400),
    SYM_IN(CBAUD, B4800), SYM_IN(CBAUD, B9600), SYM_IN(CBAUD, B19200), SYM_IN(CBAUD, B38400),
    SYM_IN(CBAUD, BOTHER), SYM_IN(CBAUD, B57600), SYM_IN(CBAUD, B115200), SYM_IN(CBAUD, B230400),
    SYM_IN(CBAUD, B460800), SYM_IN(CBAUD, B500000), SYM_IN(CBAUD, B576000), SYM_IN(CBAUD, B921600),
    SYM_IN(CBAUD, B1000000), SYM_IN(CBAUD, B1152000), SYM_IN(CBAUD, B1500000),
    SYM_IN(CBAUD, B2000000), SYM_IN(CBAUD, B2500000), SYM_IN(CBAUD, B3000000),
    SYM_IN(CBAUD, B3500000), SYM_IN(CBAUD, B4000000), SYM_IN(CSIZE, CS5), SYM_IN(CSIZE, CS6),
    SYM_IN(CSIZE, CS7), SYM_IN(CSIZE, CS8), SYM(CSTOPB), SYM(CREAD), SYM(PARENB), SYM(PARODD),
    SYM(HUPCL), SYM(CLOCAL), SYM(CMSPAR), SYM(CRTSCTS));

static const struct constants local_modes =
    CONSTANTS(NULL, SYM(ISIG), SYM(ICANON), SYM(XCASE), SYM(ECHO), SYM(ECHOE), SYM(ECHOK),
              SYM(ECHONL), SYM(NOFLSH), SYM(IEXTEN), SYM(ECHOCTL), SYM(ECHOPRT), SYM(ECHOKE),
              SYM(FLUSHO), SYM(PENDIN), SYM(TOSTOP), SYM(EXTPROC));

static const struct type type_termios =
    STRUCT(struct termios, FIELD(struct termios, c_iflag, FLAGS(input_modes)),
           FIELD(struct termios, c_oflag, FLAGS(output_modes)),
           FIELD(struct termios, c_cflag, FLAGS(control_modes)),
           FIELD(struct termios, c_lflag, FLAGS(local_modes)),
           FIELD(struct termios, c_line, &type_unsigned, ONLY_VERBOSE));

static const struct type type_winsize = STRUCT(
    struct winsize, FIELD(struct winsize, ws_row, &type_unsigned),
    FIELD(struct winsize, ws_col, &type_unsigned), FIELD(struct winsize, ws_xpixel, &type_unsigned),
    FIELD(struct winsize, ws_ypixel, &type_unsigned));

const struct syscall_variant terminal_ioctls[] = {
    IOCTL(TCGETS, OUT(&type_termios)),
    IOCTL(TCSETS, IN(&type_termios)),
    IOCTL(TCSETSW, IN(&type_termios)),
    IOCTL(TCSETSF, IN(&type_termios)),
    IOCTL(TIOCGWINSZ, OUT(&type_winsize)),
    IOCTL(TIOCSWINSZ, IN(&type_winsize)),
    IOCTL(TIOCGPGRP, OUT(&type_pid)),
    IOCTL(TIOCSPGRP, IN(&type_pid)),
    {},
};
