/*
 * Hand-written x86-64 that makes calls in awkward ways, and hides data that looks like calls. It
 * fails if that data changes, and prints the counts that a tracer should find.
 */
#include <stdio.h>

#define FUNCTION(name, body) ".text\n" #name ": .cfi_startproc\n" body ".cfi_endproc\n"
#define ALIGNED(body) "push %rbx\n" body "pop %rbx\nret\n"
#define CALL_OPCODE 0xe8
#define ARITHMETIC_FLAGS 0x8c5

/* Each of these returns 0, unless it takes its tail call. */
#define IF(condition)                                                                              \
    FUNCTION(if_##condition, "xor %eax, %eax\npush %rdi\npopf\nj" #condition " getpid@plt\nret\n")
#define CONDITIONS(X)                                                                              \
    X(o) X(no) X(b) X(ae) X(e) X(ne) X(be) X(a) X(s) X(ns) X(p) X(np) X(l) X(ge) X(le) X(g)
#define DECLARE(condition) int if_##condition(long flags);
#define LIST(condition) if_##condition,

CONDITIONS(DECLARE)
int data_that_decodes(void), data_that_overruns(void), overlapping(void), without_bounds(void);
int prefixed_call(void), through_register(long swap), unsafe_slot_call(void);
extern const unsigned char overrunning_data[];

// clang-format off
__asm__(CONDITIONS(IF)
    FUNCTION(data_that_decodes,
             ALIGNED("call getuid@plt\nlea 1f(%rip), %rax\nmovzbl (%rax), %eax\n")
             "1: call getuid@plt\n")
    FUNCTION(data_that_overruns,
             ALIGNED("call getgid@plt\n") "overrunning_data: call getgid@plt\n.byte 0x48\n")
    /* Decoded straight through, the middle of the movabs is a call. */
    FUNCTION(overlapping,
             "jmp 1f\n.byte 0x66, 0xb8\n1: .byte 0x48, 0xb8\ncall geteuid@plt\n"
             ".byte 0x90, 0x90, 0x90\nmovzbl %al, %eax\nret\n")
    "without_bounds:\n" ALIGNED("call getegid@plt\n")
    FUNCTION(prefixed_call, ALIGNED(".byte 0x2e\ncall getpgrp@plt\n"))
    FUNCTION(through_register,
             ALIGNED("mov getppid@GOTPCREL(%rip), %r9\ntest %rdi, %rdi\njnz 2f\n1: call *%r9\n")
             "2: lea nothing(%rip), %r9\njmp 1b\n")
    FUNCTION(nothing, "ret\n")
    "unsafe_slot_call:\n" ALIGNED("call *gettid@GOTPCREL(%rip)\n"));
// clang-format on

int main(void)
{
    int (*const conditionals[])(long) = {CONDITIONS(LIST)};
    int taken = 0;

    /* Uneven weights, so that mistaking one condition for another changes the sum. */
    for (int i = 0; i < 16; i++)
        for (long flags = ARITHMETIC_FLAGS; flags; flags = (flags - 1) & ARITHMETIC_FLAGS)
            for (long repeat = 0; repeat <= (flags * (i + 1) + i) % 7; repeat++)
                taken += conditionals[i](flags) != 0;

    data_that_overruns();
    without_bounds();
    prefixed_call();
    through_register(0);
    through_register(1);
    unsafe_slot_call();
    printf("getpid %d getuid 1 getgid 1 getegid 1 getpgrp 1 getppid 1 printf 1\n", taken);
    return data_that_decodes() != CALL_OPCODE || overlapping() != CALL_OPCODE ||
           *(const volatile unsigned char *)overrunning_data != CALL_OPCODE;
}
