#include "decode/families.h"

const struct syscall_row *const syscall_families[] = {
    arch_rows,   aio_rows,      bpf_rows,    credential_rows, directory_rows,  epoll_rows,
    event_rows,  exec_rows,     fcntl_rows,  futex_rows,      io_rows,         ioctl_rows,
    ipc_rows,    key_rows,      memory_rows, message_rows,    mount_rows,      newer_rows,
    numa_rows,   obsolete_rows, open_rows,   path_rows,       perf_event_rows, poll_rows,
    prctl_rows,  process_rows,  ptrace_rows, resource_rows,   sandbox_rows,    sched_rows,
    select_rows, signal_rows,   socket_rows, sockopt_rows,    stat_rows,       statfs_rows,
    system_rows, time_rows,     timer_rows,  vector_rows,     xattr_rows,      NULL,
};

const struct syscall_row *const compat_families[] = {compat_rows, NULL};
