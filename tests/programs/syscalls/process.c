#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "cases.h"

static void old_clone(void)
{
    int id = 7;

    FAKE(7, fork);
    FAKE(7, vfork);
    FAKE(7, clone, 0);
    FAKE(7, clone, SIGCHLD, BAD);
    FAKE(7, clone, CLONE_VM | CLONE_VFORK | SIGCHLD);
    FAKE(7, clone, CLONE_PARENT_SETTID | CLONE_SETTLS | CLONE_CHILD_SETTID, BAD, &id, BAD, BAD);
    FAKE(7, clone, CLONE_PIDFD | CLONE_CHILD_CLEARTID | 99, 0, &id);
    FAKE(7, clone, CLONE_DETACHED | SIGCHLD);
    FAKE(-EINVAL, clone, -1L, 0, &id);
}

static void new_clone(void)
{
    static int ids[40] = {7, 8, 9};
    static struct clone_args args;

    FAKE(7, clone3, &args, 64);
    FAKE(7, clone3, &args, sizeof(args));
    FAKE(-EINVAL, clone3, &args, 63);
    FAKE(-EINVAL, clone3, NULL, 64);
    FAKE(-EINVAL, clone3, BAD, 64);
    args = (struct clone_args){0,      (long)&ids[0], (long)&ids[1], (long)&ids[2], SIGCHLD,
                               0x5000, 0x1000,        0x6000,        (long)ids,     3,
                               5};
    for (int bit = 0; bit < 36; bit++) {
        args.flags = 1ULL << bit;
        FAKE(7, clone3, &args, sizeof(args));
    }
    FAKE(7, clone3, at_edge(&args, 64), 64);
    args.flags = -1ULL;
    FAKE(7, clone3, &args, 64);
    FAKE(7, clone3, &args, 76);
    FAKE(7, clone3, &args, 80);
    FAKE(-EPERM, clone3, &args, 88);
    FAKE(7, clone3, at_edge(&args, 80), 88);
    args.set_tid_size = 33;
    args.exit_signal = 1ULL << 32 | SIGINT;
    args.pidfd = (long)BAD;
    args.parent_tid = 0;
    FAKE(7, clone3, &args, 88);
    args.set_tid_size = 0;
    FAKE(7, clone3, &args, 88);
    args.set_tid_size = 2;
    args.set_tid = 0;
    FAKE(7, clone3, &args, 88);
}

static void waiting(void)
{
    static const int statuses[] = {0,       0x2a00,   SIGKILL,  0x80 | SIGSEGV, 0x137f,  0x857f,
                                   0x4057f, 0x80057f, 0x63057f, 0xffff,         0x1ffff, 0x10000,
                                   0x109,   0x80,     0xff,     0x7f,           0x7e,    -1};
    struct rusage usage = {{1, 2}, {3, 4}, .ru_maxrss = 5};
    siginfo_t info = {.si_signo = SIGCHLD, .si_code = CLD_EXITED};

    for (size_t i = 0; i < sizeof(statuses) / sizeof(statuses[0]); i++)
        FAKE(7, wait4, -1, &statuses[i], 0, NULL);
    FAKE(7, wait4, HIGH_BITS | 7, BAD, -1, &usage);
    FAKE(0, wait4, 7, statuses, WNOHANG, &usage);
    CALL(wait4, -1, statuses, 0x100, &usage);
    for (int kind = 0; kind < 5; kind++)
        FAKE(0, waitid, kind, 7, &info, WEXITED, &usage);
    FAKE(0, waitid, P_ALL, 0, &(siginfo_t){}, WEXITED | WNOHANG, NULL);
    FAKE(0, waitid, P_PID, -1, BAD, 0, BAD);
    CALL(waitid, P_ALL, 0, &info, WEXITED, &usage);
}

static void identity(void)
{
    CALL(getpid);
    CALL(getppid);
    CALL(gettid);
    CALL(getpgrp);
    CALL(getpgid, HIGH_BITS);
    CALL(setpgid, -1, -2);
    CALL(getsid, 0);
    CALL(setsid);
    FAKE(2, set_tid_address, BAD);
    FAKE(2, set_tid_address, NULL);
    FAKE(0, rseq, BAD, 32, 0, 0x53053053);
    FAKE(0, rseq, NULL, -1L, -1L, -1L);
    CALL(pidfd_open, 2, 0);
    CALL(pidfd_open, -1, -1);
    CALL(pidfd_open, -1, 1);
    FAKE(4, pidfd_getfd, 3, 1, 0);
    CALL(pidfd_getfd, -1, -1, -1L);
    CALL(personality, 0xffffffff);
    for (int kind = 0; kind < 18; kind++)
        FAKE(kind, personality, kind);
    FAKE(PER_SVR4, personality, PER_SCOSVR3);
    FAKE(PER_LINUX32_3GB, personality, HIGH_BITS | ADDR_NO_RANDOMIZE);
    FAKE(0x100, personality, 0xfffffffe);
    FAKE(-EINVAL, personality, 0);
}

void run_cases(void)
{
    FAKE(0, personality, 0xff);
    old_clone();
    new_clone();
    waiting();
    identity();
    FAKE(-EPERM, exit, HIGH_BITS | 3);
    FAKE(-EPERM, exit_group, -1);
}
