#include "base/log.h"
#include "cmd/commands.h"

int cmd_strace(int argc, char **argv)
{
    log_notice("strace is not built yet");
    return EXIT_USAGE;
}
