#include "os/capabilities.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int capabilities_keep(uint64_t bits)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {};

    if (syscall(SYS_capget, &header, words))
        return -errno;
    for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++, bits >>= 32) {
        words[i].effective &= (uint32_t)bits;
        words[i].permitted &= (uint32_t)bits;
        words[i].inheritable &= (uint32_t)bits;
    }
    return syscall(SYS_capset, &header, words) ? -errno : 0;
}
