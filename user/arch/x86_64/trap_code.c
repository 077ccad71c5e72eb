#include "arch/trap_code.h"

struct trap_code arch_trap_code(void)
{
    static const unsigned char bytes[] = {
        0x55, 0x5d, 0xc3, 0xcc, /* push %rbp; pop %rbp; ret */
        0x48, 0x89, 0xf8, 0xc3, /* mov %rdi, %rax; ret */
    };

    return (struct trap_code){bytes, sizeof(bytes), .emulated = 0, .stepped = 4};
}
