/*
 * An x86-64 call that returns to the head of a loop, so a probe for its end fires on every turn.
 * With an argument, it turns until that probe is gone and then calls again.
 */
#define BREAKPOINT 0xcc

void call_then_loop(long turns);

__asm__(".text\ncall_then_loop: .cfi_startproc\n"
        "push %rbx\nmov %rdi, %rbx\ncall getppid@plt\n"
        "1: dec %rbx\nloop_branch: jnz 1b\n"
        "pop %rbx\nret\n.cfi_endproc\n"
        /* Through a pointer, since code that reads a function makes sonde distrust it. */
        ".data\nbranch_address: .quad loop_branch\n.text\n");
extern const volatile unsigned char *branch_address;

int main(int argc, char **argv)
{
    (void)argv;
    call_then_loop(3);
    if (*branch_address != BREAKPOINT)
        return 1;
    while (argc > 1 && *branch_address == BREAKPOINT)
        call_then_loop(50000);
    call_then_loop(3);
    return 0;
}
