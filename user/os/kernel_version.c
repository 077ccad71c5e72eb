#include "os/kernel_version.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

static struct kernel_version parse_dotted(const char *text)
{
    struct kernel_version version = {};

    sscanf(text, "%u.%u.%u", &version.major, &version.minor, &version.patch);
    return version;
}

struct kernel_version kernel_version_parse(const char *release, const char *version)
{
    static const char marker[] = "Debian ";
    struct kernel_version released = parse_dotted(release);
    const char *debian = strstr(version, marker);

    if (!debian)
        return released;

    struct kernel_version packaged = parse_dotted(debian + strlen(marker));
    return packaged.major == released.major && packaged.minor == released.minor ? packaged
                                                                                : released;
}

struct kernel_version kernel_version_running(void)
{
    struct utsname names = {};

    uname(&names);
    return kernel_version_parse(names.release, names.version);
}

bool kernel_locks_up_on_user_stacks(struct kernel_version version)
{
    if (version.major == 5)
        return version.minor == 19;
    return version.major == 6 && (version.minor == 0 || version.minor == 2 ||
                                  (version.minor == 1 && version.patch < 36) ||
                                  (version.minor == 3 && version.patch < 10));
}
