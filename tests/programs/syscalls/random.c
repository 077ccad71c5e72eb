/*
 * Calls with seeded random arguments and results. Every one is faked, so none runs.
 *
 *     random [SEED ROUNDS CALLS...]
 *
 * CALLS is a syscall number or FIRST-LAST. Each ",INDEX=VALUE" after it fixes an argument, as in
 * 16,1=0x5401 for one ioctl. With no arguments, it makes the calls whose text is strace's in full.
 */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "cases.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ARGUMENTS 6
/* These two belong to uprobes, and seccomp lets them run. */
#define NR_URETPROBE 335
#define NR_UPROBE 336

#define USUAL_SEED 1
#define USUAL_ROUNDS 10
#define FIRST_UNASSIGNED 335
#define LAST_UNASSIGNED 423
#define LAST_KNOWN_TO_STRACE __NR_set_mempolicy_home_node

/* clang-format off */
static const long left_out[] = {
    /* strace goes deeper (see LEFT UNDECODED in the manual), or names obsolete commands. */
    __NR_ioctl, __NR_socket, __NR_socketpair, __NR_connect, __NR_bind, __NR_sendto, __NR_setsockopt,
    __NR_getsockopt, __NR_ptrace, __NR_bpf, __NR_seccomp, __NR_io_submit, __NR_io_uring_register,
    __NR_keyctl, __NR_perf_event_open, __NR_clone3, __NR_quotactl, __NR_quotactl_fd, __NR__sysctl,
    /* A random result contradicts the arguments or the memory, as the kernel's never does. */
    __NR_getdents, __NR_getdents64, __NR_getcwd, __NR_getxattr, __NR_lgetxattr, __NR_fgetxattr,
    __NR_listxattr, __NR_llistxattr, __NR_flistxattr, __NR_poll, __NR_ppoll, __NR_sched_getattr,
    __NR_sched_getaffinity, __NR_getgroups, __NR_waitid, __NR_rt_sigtimedwait, __NR_get_thread_area,
    /* Where memory ends early, one tool has copied enough and the other has not. */
    __NR_setxattr, __NR_lsetxattr, __NR_fsetxattr, __NR_select, __NR_pselect6,
    __NR_sched_setaffinity, __NR_sched_setattr, __NR_msgsnd, __NR_msgrcv, __NR_sethostname,
    __NR_setdomainname,
    __NR_rt_sigaction, __NR_kexec_file_load,
    /* strace shows an empty array even for a call that failed. */
    __NR_mincore, __NR_get_mempolicy, __NR_move_pages,
    /* strace joins unknown flags to the permissions with no bar. */
    __NR_msgget, __NR_semget,
    /* strace names the call before it, whatever that was. */
    __NR_restart_syscall,
};
/* clang-format on */

struct fixed_arguments {
    unsigned mask;
    uint64_t values[ARGUMENTS];
};

static char **command_line;
static uint64_t state;

__attribute__((constructor)) static void keep_command_line(int count, char **words)
{
    command_line = count > 3 ? words + 1 : NULL;
}

static uint64_t random_bits(void)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state ^ state >> 32) * 0xd6e8feb86659fd93;
}

static unsigned below(unsigned limit)
{
    return (random_bits() >> 32) % limit;
}

static uint64_t random_number(void)
{
    static const uint64_t edges[] = {-1UL, -1U, -100UL, 0xffff, 4096, INT32_MAX, INT64_MAX, -2UL};

    switch (below(12)) {
    case 0:
    case 1:
        return 0;
    case 2:
    case 3:
    case 4:
        return below(8);
    case 5:
    case 6:
        return below(80);
    case 7:
        return 1UL << below(below(4) ? 32 : 64);
    case 8:
        return 1UL << below(32) | below(8);
    case 9:
        return HIGH_BITS | below(8);
    case 10:
        return edges[below(COUNT(edges))];
    default:
        return random_bits() >> 8 * below(8);
    }
}

static uint64_t random_text(void)
{
    static const char letters[] = "abc/.01 \n\"\\\377";
    char text[48];
    size_t size = 1 + below(below(4) ? 8 : sizeof(text));

    for (size_t i = 0; i < size; i++)
        text[i] = letters[below(sizeof(letters) - 1)];
    if (below(8))
        text[size - 1] = 0;
    return (uintptr_t)at_edge(text, size);
}

/* At most four of its words point to more memory, so that one call's all stays valid. */
static uint64_t random_structure(int depth)
{
    uint64_t words[64];
    size_t count = below(4) ? COUNT(words) : 1 + below(16);
    unsigned sparseness = 1 + below(3);

    for (size_t i = 0; i < count; i++) {
        if (depth && i < 4 && !below(4))
            words[i] = below(2) ? random_text() : random_structure(depth - 1);
        else if (below(sparseness))
            words[i] = 0;
        else
            words[i] = random_number();
        if (!below(4))
            words[i] = (uint32_t)words[i] | random_number() << 32;
    }
    return (uintptr_t)at_edge(words, count * sizeof(words[0]));
}

static uint64_t random_argument(void)
{
    unsigned kind = below(20);

    if (kind < 7)
        return random_structure(1);
    if (kind < 8)
        return random_text();
    return kind < 9 ? (uintptr_t)BAD : random_number();
}

static void make_calls(long number, unsigned long seed, unsigned long rounds,
                       const struct fixed_arguments *fixed)
{
    static const long results[] = {0, 0, 0, 0, 1, 2, 3, 8, 24, 100, 4096, -1, -4, -14, -22, -34};

    if (number == NR_URETPROBE || number == NR_UPROBE)
        return;
    state = seed << 16 | number;
    for (unsigned long round = 0; round < rounds; round++) {
        long args[ARGUMENTS];

        for (int i = 0; i < ARGUMENTS; i++)
            args[i] = (long)(fixed->mask >> i & 1 ? fixed->values[i] : random_argument());
        fake_result(results[below(COUNT(results))]);
        fake_call(number, args[0], args[1], args[2], args[3], args[4], args[5]);
    }
}

static void make_chosen_calls(char *text, unsigned long seed, unsigned long rounds)
{
    struct fixed_arguments fixed = {};
    long first = strtol(text, &text, 0);
    long last = *text == '-' ? strtol(text + 1, &text, 0) : first;

    while (text[0] == ',' && text[1] >= '0' && text[1] < '0' + ARGUMENTS && text[2] == '=') {
        int index = text[1] - '0';

        fixed.mask |= 1U << index;
        fixed.values[index] = strtoul(text + 3, &text, 0);
    }
    if (*text)
        errx(2, "cannot read \"%s\"", text);
    for (long number = first; number <= last; number++)
        make_calls(number, seed, rounds, &fixed);
}

static bool is_compared(long number)
{
    for (size_t i = 0; i < COUNT(left_out); i++)
        if (left_out[i] == number)
            return false;
    return number < FIRST_UNASSIGNED || number > LAST_UNASSIGNED;
}

void run_cases(void)
{
    if (!command_line) {
        for (long number = 0; number <= LAST_KNOWN_TO_STRACE; number++)
            if (is_compared(number))
                make_calls(number, USUAL_SEED, USUAL_ROUNDS, &(struct fixed_arguments){});
        return;
    }
    for (char **calls = command_line + 2; *calls; calls++)
        make_chosen_calls(*calls, strtoul(command_line[0], NULL, 0),
                          strtoul(command_line[1], NULL, 0));
}
