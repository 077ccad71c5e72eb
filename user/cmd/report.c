#include "base/log.h"
#include "cmd/commands.h"

int cmd_report(int argc, char **argv)
{
    log_notice("report is not built yet");
    return EXIT_USAGE;
}
