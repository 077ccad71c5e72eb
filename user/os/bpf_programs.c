#include "os/bpf_programs.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* The kernel refuses a request unless the rest of the union is zero. */
static int ask_by_id(enum bpf_cmd command, uint32_t id, union bpf_attr *request)
{
    memset(request, 0, sizeof(*request));
    request->start_id = id;
    return syscall(SYS_bpf, command, request, sizeof(*request));
}

bool bpf_programs_next(uint32_t *id)
{
    union bpf_attr request;

    if (ask_by_id(BPF_PROG_GET_NEXT_ID, *id, &request) < 0)
        return false;
    *id = request.next_id;
    return true;
}

int bpf_programs_describe(uint32_t id, struct bpf_prog_info *info)
{
    union bpf_attr request;
    AUTO_CLOSE int fd = ask_by_id(BPF_PROG_GET_FD_BY_ID, id, &request);

    if (fd < 0)
        return -errno;
    request.info.bpf_fd = fd;
    request.info.info_len = sizeof(*info);
    request.info.info = (uintptr_t)info;
    return syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)) < 0 ? -errno : 0;
}
