// build: -lbpf
/* Spends the given milliseconds in a BPF program called "burner", which is attached to nothing. */
#include <bpf/bpf.h>
#include <stdlib.h>

#include "burn.h"

#define STEPS 2000

int main(int argc, char **argv)
{
    static struct bpf_insn code[STEPS + 2] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1}};
    char packet[64] = "";
    LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
                .repeat = 1000);

    for (int i = 1; i <= STEPS; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345};
    code[STEPS + 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

    int fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "burner", "GPL", code, STEPS + 2, NULL);
    if (argc != 2 || fd < 0)
        return 1;
    for (long end = thread_cpu_ms() + strtol(argv[1], NULL, 10); thread_cpu_ms() < end;)
        if (bpf_prog_test_run_opts(fd, &run) < 0)
            return 1;
    return 0;
}
