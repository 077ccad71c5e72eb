// build: -shared -fPIC
/* For LD_PRELOAD: claims a kernel on which walking user stacks is dangerous. */
#include <sys/utsname.h>

int uname(struct utsname *name)
{
    *name = (struct utsname){.release = "6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1"};
    return 0;
}
