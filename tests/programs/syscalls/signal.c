#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>

#include "cases.h"

static void handle(int signal)
{
    (void)signal;
}

static void sending(void)
{
    siginfo_t info = {.si_signo = SIGUSR1, .si_code = SI_QUEUE};

    for (int signal = -1; signal < 67; signal++)
        FAKE(0, kill, 99, signal);
    CALL(tkill, HIGH_BITS | 99, HIGH_BITS | SIGINT);
    CALL(tgkill, -1, -2, 0);
    CALL(rt_sigqueueinfo, 99, SIGUSR1, &info);
    CALL(rt_sigqueueinfo, 99, SIGUSR1, BAD);
    CALL(rt_tgsigqueueinfo, 99, 98, SIGUSR1, &info);
    CALL(pidfd_send_signal, -1, SIGUSR1, &info, 0);
    CALL(pidfd_send_signal, -1, 0, NULL, -1L);
}

static void actions(void)
{
    uint64_t action[4] = {};

    CALL(rt_sigaction, SIGUSR2, action, action, 8);
    FAKE(0, rt_sigaction, SIGUSR2, (&(uint64_t[]){1, 0x04000000, 0, 5}), BAD, 8);
    FAKE(0, rt_sigaction, SIGUSR2, (&(uint64_t[]){-1, -1, 0x1000, -1}), NULL, 8);
    FAKE(0, rt_sigaction, SIGUSR2, (&(uint64_t[]){0x1000, 0x100, 0, 0}), NULL, 8);
    CALL(rt_sigaction, 0, action, action, 7);
    CALL(rt_sigaction, SIGUSR2, at_edge(action, 24), NULL, -1L);

    signal(SIGUSR1, handle);
    CALL(kill, 2, SIGUSR1);
}

static void masks(void)
{
    uint64_t set = 0x8000000180000201, old = 0;
    struct timespec no_time = {};
    siginfo_t info;

    CALL(rt_sigprocmask, SIG_BLOCK, &set, &old, 8);
    CALL(rt_sigprocmask, SIG_UNBLOCK, NULL, &old, 8);
    CALL(rt_sigprocmask, 3, BAD, &old, 8);
    for (int size = 0; size < 10; size++) {
        FAKE(0, rt_sigprocmask, SIG_SETMASK, &set, &old, size);
        FAKE(0, rt_sigpending, &(uint64_t){0x8000000100fffffd}, size);
    }
    /* With -X verbose, strace dies on a set that shows many more signals than these. */
    for (int count = 42; count < 44; count++)
        FAKE(-EINTR, rt_sigsuspend, &(uint64_t){(1ULL << count) - 1}, 8);
    CALL(rt_sigsuspend, &set, 4);
    CALL(kill, 2, SIGUSR1);
    CALL(rt_sigpending, &old, 8);
    CALL(rt_sigtimedwait, &set, &info, &no_time, 8);
    CALL(rt_sigtimedwait, &set, &info, &no_time, 8);
    CALL(rt_sigtimedwait, &set, NULL, &no_time, 4);
    FAKE(SIGINT, rt_sigtimedwait, &set, NULL, NULL, 8);
    FAKE(99, rt_sigtimedwait, BAD, BAD, BAD, 8);
    FAKE(0, rt_sigtimedwait, NULL, NULL, NULL, 8);
    CALL(signalfd, -1, &set, 8);
    CALL(signalfd, 3, &set, 4);
    CALL(signalfd4, -1, &set, 8, 02004000);
    CALL(signalfd4, -1, BAD, 8, 1);
}

static void stacks(void)
{
    stack_t old;

    CALL(sigaltstack, (&(stack_t){BAD, 0, 65536}), &old);
    CALL(sigaltstack, (&(stack_t){NULL, -1, -1}), &old);
    CALL(sigaltstack, (&(stack_t){NULL, 4, 0}), NULL);
    CALL(sigaltstack, NULL, &old);
    CALL(sigaltstack, BAD, BAD);
}

void run_cases(void)
{
    sending();
    actions();
    masks();
    stacks();
    FAKE(-EINTR, pause);
    /* Unlike strace, sonde names only a call that really was interrupted. */
    expect_line("restart_syscall(<... resuming interrupted system call ...>) = -1 EINTR "
                "(Interrupted system call)");
    CALL(restart_syscall);
}
