/* Terminal ioctls, on the kernel's termios rather than the C library's. */
#include <asm/ioctls.h>
#include <asm/termios.h>
#include <linux/serial.h>
#include <linux/tty.h>

#include "decode/family/ioctl.h"

static const struct constants input_modes =
    CONSTANTS(NULL, SYM(IGNBRK), SYM(BRKINT), SYM(IGNPAR), SYM(PARMRK), SYM(INPCK), SYM(ISTRIP),
              SYM(INLCR), SYM(IGNCR), SYM(ICRNL), SYM(IUCLC), SYM(IXON), SYM(IXANY), SYM(IXOFF),
              SYM(IMAXBEL), SYM(IUTF8));
static const struct constants output_modes =
    CONSTANTS(NULL, SYM(OPOST), SYM(OLCUC), SYM(ONLCR), SYM(OCRNL), SYM(ONOCR), SYM(ONLRET),
              SYM(OFILL), SYM(OFDEL));
static const struct constants control_modes =
    CONSTANTS(NULL, SYM(CSTOPB), SYM(CREAD), SYM(PARENB), SYM(PARODD), SYM(HUPCL), SYM(CLOCAL),
              SYM(CMSPAR), SYM(CRTSCTS));
static const struct constants local_modes =
    CONSTANTS(NULL, SYM(ISIG), SYM(ICANON), SYM(XCASE), SYM(ECHO), SYM(ECHOE), SYM(ECHOK),
              SYM(ECHONL), SYM(NOFLSH), SYM(IEXTEN), SYM(ECHOCTL), SYM(ECHOPRT), SYM(ECHOKE),
              SYM(FLUSHO), SYM(PENDIN), SYM(TOSTOP), SYM(EXTPROC));

static const struct constants output_delays =
    CONSTANTS(NULL, SYM_IN(NLDLY, NL0), SYM_IN(NLDLY, NL1), SYM_IN(CRDLY, CR0), SYM_IN(CRDLY, CR1),
              SYM_IN(CRDLY, CR2), SYM_IN(CRDLY, CR3), SYM_IN(TABDLY, TAB0), SYM_IN(TABDLY, TAB1),
              SYM_IN(TABDLY, TAB2), SYM_IN(TABDLY, XTABS), SYM_IN(BSDLY, BS0), SYM_IN(BSDLY, BS1),
              SYM_IN(VTDLY, VT0), SYM_IN(VTDLY, VT1), SYM_IN(FFDLY, FF0), SYM_IN(FFDLY, FF1));
static const struct constants speeds = CONSTANTS(
    "B???", SYM(B0), SYM(B50), SYM(B75), SYM(B110), SYM(B134), SYM(B150), SYM(B200), SYM(B300),
    SYM(B600), SYM(B1200), SYM(B1800), SYM(B2400), SYM(B4800), SYM(B9600), SYM(B19200), SYM(B38400),
    SYM(BOTHER), SYM(B57600), SYM(B115200), SYM(B230400), SYM(B460800), SYM(B500000), SYM(B576000),
    SYM(B921600), SYM(B1000000), SYM(B1152000), SYM(B1500000), SYM(B2000000), SYM(B2500000),
    SYM(B3000000), SYM(B3500000), SYM(B4000000));
static const struct constants character_sizes =
    CONSTANTS(NULL, SYM(CS5), SYM(CS6), SYM(CS7), SYM(CS8));

static const struct constants disciplines =
    CONSTANTS("N_???", SYM(N_TTY), SYM(N_SLIP), SYM(N_MOUSE), SYM(N_PPP), SYM(N_STRIP), SYM(N_AX25),
              SYM(N_X25), SYM(N_6PACK), SYM(N_MASC), SYM(N_R3964), SYM(N_PROFIBUS_FDL), SYM(N_IRDA),
              SYM(N_SMSBLOCK), SYM(N_HDLC), SYM(N_SYNC_PPP), SYM(N_HCI), SYM(N_GIGASET_M101),
              SYM(N_SLCAN), SYM(N_PPS), SYM(N_V253), SYM(N_CAIF), SYM(N_GSM0710), SYM(N_TI_WL),
              SYM(N_TRACESINK), SYM(N_TRACEROUTER), SYM(N_NCI), SYM(N_SPEAKUP), SYM(N_NULL),
              SYM(N_MCTP), SYM(N_DEVELOPMENT), SYM(N_CAN327));
static const struct constants control_characters =
    CONSTANTS(NULL, SYM(VINTR), SYM(VQUIT), SYM(VERASE), SYM(VKILL), SYM(VEOF), SYM(VTIME),
              SYM(VMIN), SYM(VSWTC), SYM(VSTART), SYM(VSTOP), SYM(VSUSP), SYM(VEOL), SYM(VREPRINT),
              SYM(VDISCARD), SYM(VWERASE), SYM(VLNEXT), SYM(VEOL2));
static const struct constants modem_lines =
    CONSTANTS("TIOCM_???", SYM(TIOCM_LE), SYM(TIOCM_DTR), SYM(TIOCM_RTS), SYM(TIOCM_ST),
              SYM(TIOCM_SR), SYM(TIOCM_CTS), SYM(TIOCM_CAR), SYM(TIOCM_RNG), SYM(TIOCM_DSR),
              SYM(TIOCM_OUT1), SYM(TIOCM_OUT2), SYM(TIOCM_LOOP));
static const struct constants flow_actions =
    CONSTANTS("TC???", SYM(TCOOFF), SYM(TCOON), SYM(TCIOFF), SYM(TCION));
static const struct constants queues =
    CONSTANTS("TC???", SYM(TCIFLUSH), SYM(TCOFLUSH), SYM(TCIOFLUSH));

/* Where no flag is set, strace shows nothing, not even a zero. */
static void emit_modes(struct emitter *emitter, const struct constants *modes, uint64_t bits)
{
    if (bits)
        emit_flags(emitter, modes, bits);
    else
        emit_word(emitter, "");
}

static void describe_modes(struct call *call, const struct value *value)
{
    emit_modes(&call->emitter, value->type->constants, value->bits);
}

static void describe_output_modes(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    uint64_t rest = value->bits;

    emit_open_phrase(emitter, "|");
    for (const struct constant *delay = output_delays.entries; delay->name; delay++) {
        if ((value->bits & delay->mask) == delay->value)
            emit_constant(emitter, delay->name, delay->value, BASE_HEX);
        rest &= ~delay->mask;
    }
    emit_modes(emitter, &output_modes, rest);
    emit_close(emitter);
}

static void describe_control_modes(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;

    emit_open_phrase(emitter, "|");
    emit_enum(emitter, &speeds, value->bits & CBAUD);
    if (value->bits & CIBAUD) {
        emit_open_phrase(emitter, "<<");
        emit_enum(emitter, &speeds, (value->bits & CIBAUD) >> IBSHIFT);
        emit_constant(emitter, "IBSHIFT", IBSHIFT, BASE_HEX);
        emit_close(emitter);
    }
    emit_enum(emitter, &character_sizes, value->bits & CSIZE);
    emit_modes(emitter, &control_modes, value->bits & ~(uint64_t)(CBAUD | CIBAUD | CSIZE));
    emit_close(emitter);
}

static void describe_characters(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;
    const unsigned char *characters = value->bytes;

    emit_open_list(emitter);
    for (size_t i = 0; i < value->size; i++) {
        const char *name = constant_name(&control_characters, i);

        emit_open_phrase(emitter, "=");
        if (name)
            emit_wordf(emitter, "[%s]", name);
        else
            emit_wordf(emitter, "[%zu]", i);
        emit_hex(emitter, characters[i]);
        emit_close(emitter);
    }
    emit_close(emitter);
}

#define TERMINAL_FIELDS(holder)                                                                    \
    FIELD(holder, c_iflag, TYPE(describe_modes, .constants = &input_modes)),                       \
        FIELD(holder, c_oflag, TYPE(describe_output_modes)),                                       \
        FIELD(holder, c_cflag, TYPE(describe_control_modes)),                                      \
        FIELD(holder, c_lflag, TYPE(describe_modes, .constants = &local_modes)),                   \
        FIELD(holder, c_line, ENUM(disciplines), ONLY_VERBOSE),                                    \
        FIELD(holder, c_cc, TYPE(describe_characters, .is_aggregate = true), ONLY_VERBOSE)

static const struct type type_termio = STRUCT(struct termio, TERMINAL_FIELDS(struct termio));
static const struct type type_termios = STRUCT(struct termios, TERMINAL_FIELDS(struct termios));
static const struct type type_termios2 =
    STRUCT(struct termios2, TERMINAL_FIELDS(struct termios2),
           FIELD(struct termios2, c_ispeed, &type_unsigned, ONLY_VERBOSE),
           FIELD(struct termios2, c_ospeed, &type_unsigned, ONLY_VERBOSE));
static const struct type type_winsize = STRUCT(
    struct winsize, FIELD(struct winsize, ws_row, &type_unsigned),
    FIELD(struct winsize, ws_col, &type_unsigned), FIELD(struct winsize, ws_xpixel, &type_unsigned),
    FIELD(struct winsize, ws_ypixel, &type_unsigned));

/* The table is searched in order, so the most frequent requests come first. */
const struct syscall_variant terminal_ioctls[] = {
    IOCTL(TCGETS, GETS(&type_termios)),
    IOCTL(TIOCGLCKTRMIOS, GETS(&type_termios)),
    NAMED_IOCTL("SNDCTL_TMR_START or TCSETS", TCSETS, SETS(&type_termios)),
    NAMED_IOCTL("SNDCTL_TMR_STOP or TCSETSW", TCSETSW, SETS(&type_termios)),
    NAMED_IOCTL("SNDCTL_TMR_CONTINUE or TCSETSF", TCSETSF, SETS(&type_termios)),
    IOCTL(TIOCSLCKTRMIOS, SETS(&type_termios)),
    IOCTL(TIOCGWINSZ, GETS(&type_winsize)),
    IOCTL(TIOCSWINSZ, SETS(&type_winsize)),
    IOCTL(TIOCGPGRP, GETS(&type_pid)),
    IOCTL(TIOCGSID, GETS(&type_pid)),
    IOCTL(TIOCSPGRP, SETS(&type_pid)),
    IOCTL(FIONREAD, GETS(&type_int)),
    IOCTL(TIOCOUTQ, GETS(&type_int)),
    IOCTL(TIOCGSOFTCAR, GETS(&type_int)),
    IOCTL(TIOCGETD, GETS(&type_int)),
    IOCTL(TIOCGPTN, GETS(&type_int)),
    IOCTL(TIOCGDEV, GETS(&type_int)),
    IOCTL(TIOCGEXCL, GETS(&type_int)),
    IOCTL(FIONBIO, SETS(&type_int)),
    IOCTL(FIOASYNC, SETS(&type_int)),
    IOCTL(TIOCSSOFTCAR, SETS(&type_int)),
    IOCTL(TIOCSETD, SETS(&type_int)),
    IOCTL(TIOCPKT, SETS(&type_int)),
    IOCTL(TIOCSPTLCK, SETS(&type_int)),
    IOCTL(TCGETS2, GETS(&type_termios2)),
    IOCTL(TCSETS2, SETS(&type_termios2)),
    IOCTL(TCSETSW2, SETS(&type_termios2)),
    IOCTL(TCSETSF2, SETS(&type_termios2)),
    IOCTL(TCGETA, GETS(&type_termio)),
    IOCTL(TCSETA, SETS(&type_termio)),
    IOCTL(TCSETAW, SETS(&type_termio)),
    IOCTL(TCSETAF, SETS(&type_termio)),
    IOCTL(TIOCMGET, GETS(FLAGS(modem_lines))),
    IOCTL(TIOCMSET, SETS(FLAGS(modem_lines))),
    IOCTL(TIOCMBIS, SETS(FLAGS(modem_lines))),
    IOCTL(TIOCMBIC, SETS(FLAGS(modem_lines))),
    IOCTL(TIOCSTI, BYTES(AT_ENTRY, FIXED(1))),
    IOCTL(TCXONC, LONG_ENUM(flow_actions)),
    IOCTL(TCFLSH, LONG_ENUM(queues)),
    IOCTL(TCSBRK, &type_int),
    IOCTL(TCSBRKP, &type_int),
    IOCTL(TIOCSCTTY, &type_int),
    IOCTL(FIOCLEX),
    IOCTL(FIONCLEX),
    IOCTL(TIOCEXCL),
    IOCTL(TIOCNXCL),
    IOCTL(TIOCCONS),
    IOCTL(TIOCNOTTY),
    IOCTL(TIOCSBRK),
    IOCTL(TIOCCBRK),
    IOCTL(TIOCVHANGUP),
    IOCTL(TIOCSSERIAL),
    IOCTL(TIOCLINUX, &type_hex),
    IOCTL(TIOCGSERIAL, &type_hex),
    IOCTL(TIOCGRS485, &type_hex),
    IOCTL(TIOCSRS485, &type_hex),
    IOCTL(TIOCSIG, &type_hex),
    IOCTL(TIOCGPKT, &type_hex),
    IOCTL(TIOCGPTLCK, &type_hex),
    IOCTL(TIOCGPTPEER, &type_hex),
    IOCTL(TIOCSERCONFIG, &type_hex),
    IOCTL(TIOCSERGETLSR, &type_hex),
    IOCTL(TIOCMIWAIT, &type_hex),
    IOCTL(TIOCGICOUNT, &type_hex),
    IOCTL(FIOQSIZE, &type_hex),
    {},
};
