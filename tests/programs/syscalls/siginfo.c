#include <errno.h>
#include <linux/audit.h>
#include <signal.h>

#include "cases.h"

static void show(siginfo_t *info, int signal, int code)
{
    info->si_signo = signal;
    info->si_code = code;
    CALL(rt_sigqueueinfo, 99, 0, info);
}

static void every_code(siginfo_t *info)
{
    static const int signals[] = {SIGILL,  SIGTRAP, SIGBUS, SIGFPE,  SIGSEGV,
                                  SIGCHLD, SIGIO,   SIGSYS, SIGPROF, SIGUSR1};

    for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++) {
        for (int code = 1; code < (signals[i] == SIGFPE ? 17 : 13); code++)
            show(info, signals[i], code);
        show(info, signals[i], SI_KERNEL);
    }
}

void run_cases(void)
{
    static const unsigned architectures[] = {AUDIT_ARCH_X86_64, AUDIT_ARCH_I386, 0};
    siginfo_t info = {};

    for (int filled = 0; filled < 2; filled++) {
        for (int code = -8; code <= 1; code++)
            show(&info, SIGUSR1, code);
        show(&info, SIGSEGV, SEGV_MAPERR);
        show(&info, SIGIO, POLL_IN);
        show(&info, SIGIO, SI_SIGIO);
        show(&info, 99, SI_ASYNCNL);
        show(&info, 0, 1);
        patterned(&info, sizeof(info), 0x81);
        info.si_errno = 0;
    }
    every_code(&info);
    info.si_errno = ENOENT;
    for (size_t i = 0; i < sizeof(architectures) / sizeof(architectures[0]); i++) {
        info.si_arch = architectures[i];
        info.si_syscall = 20;
        show(&info, SIGSYS, 1);
        info.si_syscall = 999;
        show(&info, SIGSYS, 1);
    }
    info.si_errno = -5;
    info.si_status = SIGTERM;
    info.si_utime = 150;
    info.si_stime = 0;
    show(&info, SIGCHLD, CLD_KILLED);
}
