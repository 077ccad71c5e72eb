#include "elf/vdso.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

int vdso_copy(void)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

    if (!image)
        return -ENOENT;

    size_t size = image->e_shoff + image->e_shnum * image->e_shentsize;
    AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
    ssize_t written = fd < 0 ? -1 : write(fd, image, size);

    if (written != (ssize_t)size)
        return written < 0 ? -errno : -EFBIG;
    return TAKE_FD(fd);
}

int vdso_open(struct binary **binary)
{
    int fd = vdso_copy();

    return fd < 0 ? fd : binary_from_fd(fd, binary);
}
