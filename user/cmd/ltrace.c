#include "base/log.h"
#include "cmd/commands.h"

int cmd_ltrace(int argc, char **argv)
{
    log_notice("ltrace is not built yet");
    return EXIT_USAGE;
}
