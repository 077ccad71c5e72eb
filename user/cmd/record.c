#include "base/log.h"
#include "cmd/commands.h"

int cmd_record(int argc, char **argv)
{
    log_notice("record is not built yet");
    return EXIT_USAGE;
}
