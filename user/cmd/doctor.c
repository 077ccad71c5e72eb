#include "base/log.h"
#include "cmd/commands.h"

int cmd_doctor(int argc, char **argv)
{
    log_notice("doctor is not built yet");
    return EXIT_USAGE;
}
