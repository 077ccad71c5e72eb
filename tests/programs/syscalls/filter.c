/* Classic BPF programs, in each call that takes one. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/prctl.h>

#include "cases.h"

#define NO_SOCKET 99
#define CODES 258

static void give_to_each(const struct sock_fprog *program)
{
    FAKE(0, seccomp, SECCOMP_SET_MODE_FILTER, 0, program);
    FAKE(0, prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program);
    FAKE(0, setsockopt, NO_SOCKET, SOL_SOCKET, SO_ATTACH_FILTER, program, sizeof(*program));
}

static void every_code(void)
{
    for (int code = 0; code < CODES; code++) {
        struct sock_filter instruction = {code, code % 3 == 1, code % 5 == 1, code};
        struct sock_fprog program = {1, &instruction};

        FAKE(0, seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
        FAKE(0, setsockopt, NO_SOCKET, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
    }
}

static void special_operands(void)
{
    static const unsigned operands[] = {SECCOMP_RET_KILL_PROCESS,
                                        SECCOMP_RET_ERRNO | 13,
                                        SECCOMP_RET_ALLOW,
                                        0x12340005,
                                        SKF_AD_OFF,
                                        SKF_AD_OFF + SKF_AD_CPU,
                                        SKF_AD_OFF + 1,
                                        SKF_NET_OFF,
                                        SKF_NET_OFF + 9,
                                        SKF_LL_OFF + 12,
                                        SKF_LL_OFF - 1,
                                        0};

    for (size_t i = 0; i < sizeof(operands) / sizeof(operands[0]); i++) {
        struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_B | BPF_ABS, operands[i]),
                                     BPF_STMT(BPF_LD | BPF_H | BPF_IND, operands[i]),
                                     BPF_STMT(BPF_LDX | BPF_ABS, operands[i]),
                                     BPF_STMT(BPF_RET | BPF_K, operands[i])};

        give_to_each(&(struct sock_fprog){4, code});
    }
}

void run_cases(void)
{
    static struct sock_filter zeros[BPF_MAXINSNS + 1];
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = {1, &allow};

    give_to_each(&(struct sock_fprog){2, AT_EDGE(allow)});
    give_to_each(&(struct sock_fprog){0, &allow});
    give_to_each(&(struct sock_fprog){1, NULL});
    give_to_each(&(struct sock_fprog){1, BAD});
    give_to_each(BAD);
    FAKE(0, setsockopt, NO_SOCKET, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof(program));
    for (int size = 0; size <= 24; size += 8)
        FAKE(0, setsockopt, NO_SOCKET, SOL_SOCKET, SO_ATTACH_FILTER, &program, size);
    FAKE(0, getsockopt, NO_SOCKET, SOL_SOCKET, SO_GET_FILTER, &allow, &(int){1});
    FAKE(0, getsockopt, NO_SOCKET, SOL_SOCKET, SO_GET_FILTER, &allow, &(int){0});
    special_operands();
    every_code();
    FAKE(0, seccomp, SECCOMP_SET_MODE_FILTER, 0, (&(struct sock_fprog){BPF_MAXINSNS + 1, zeros}));
}
