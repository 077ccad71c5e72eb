#include "decode/families.h"

const struct syscall_row *const syscall_families[] = {
    arch_rows,    credential_rows, directory_rows, exec_rows,   fcntl_rows, futex_rows,
    io_rows,      ioctl_rows,      memory_rows,    open_rows,   path_rows,  poll_rows,
    process_rows, resource_rows,   signal_rows,    socket_rows, stat_rows,  statfs_rows,
    system_rows,  time_rows,       xattr_rows,     NULL,
};

const struct syscall_row *const compat_families[] = {compat_rows, NULL};
