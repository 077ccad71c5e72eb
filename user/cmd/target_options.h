#pragma once

#include <argp.h>

/*
 * A child parser for the target and when to stop. Its input is a `struct run`. It takes everything
 * from the first word that is no flag as the command, and rejects a line that names no target.
 */
extern const struct argp target_options;
