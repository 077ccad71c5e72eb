#include "probe/uprobe_support.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "probe/uprobe_syscall.h"

/* No kernel probes a directory, and the way that it refuses shows how far the request got. */
#define NOT_A_FILE "/"

int uprobe_check_usable(void)
{
    AUTO_CLOSE int result = uprobe_open_event(NOT_A_FILE, 0, 0, getpid());

    return result >= 0 || result == -EINVAL ? 0 : result;
}

static int try_multi_link(int program, pid_t pid)
{
    const __u64 zero = 0;
    AUTO_CLOSE int result = uprobe_open_multi_link(program, NOT_A_FILE, &zero, NULL, &zero, 1, pid);

    return result;
}

bool uprobe_has_multi_links(void)
{
    static const struct bpf_insn return_zero[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = UPROBE_MULTI_ATTACH_TYPE);
    AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", return_zero,
                                           COUNT_OF(return_zero), &options);

    /* The change that made the filter cover all threads also began to reject a negative pid. */
    return program >= 0 && try_multi_link(program, 0) == -EBADF &&
           try_multi_link(program, -1) == -EINVAL;
}
